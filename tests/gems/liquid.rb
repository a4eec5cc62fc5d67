# Liquid's tags and filters.
require 'liquid'

template = Liquid::Template.parse(<<~LIQUID, error_mode: :strict)
  {% assign sorted = items | sort: 'price' -%}
  {% for item in sorted -%}
  {{ forloop.index }}. {{ item.name | capitalize | escape }} {{ item.price | times: 1.1 | round: 2 }}{% if item.price > 5 %} dear{% endif %}
  {% endfor -%}
  {% case items.size %}{% when 2 %}two{% else %}other{% endcase %} {{ '2024-02-29' | date: '%d %b %Y' }} {{ 1 | divided_by: 0 }}
LIQUID
puts template.render('items' => [{ 'name' => 'tea <hot>', 'price' => 7.5 }, { 'name' => 'bun', 'price' => 2 }])
