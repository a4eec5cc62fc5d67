# Parses a shop's page with loops, conditions and filters, and renders it for a catalogue.
require 'harness'
require 'gems'
require 'liquid'

page = <<~TEXT * 4
  <h1>{{ shop.name | upcase }}</h1>
  {% assign total = 0 %}
  <ul>{% for product in products limit: 60 %}
    <li class="{% cycle 'odd', 'even' %}">{{ forloop.index }}. {{ product.title | capitalize | escape }}
    {% if product.price > 500 and product.stock > 0 %}{{ product.price | divided_by: 100.0 | round: 2 }}{% elsif product.stock == 0 %}gone{% else %}cheap{% endif %}
    {% case product.kind %}{% when 'tool' %}T{% when 'toy' %}Y{% else %}?{% endcase %}
    {{ product.tags | join: ', ' | truncate: 30 }}{% assign total = total | plus: product.price %}</li>
  {% endfor %}</ul>
  {% capture footer %}Total {{ total }}{% endcapture %}{{ footer | append: '.' }}
TEXT
products = Array.new(60) do |n|
  { 'title' => "#{words(n, 3)} <#{n}>", 'price' => n * 37 % 1000, 'stock' => n % 7, 'kind' => %w[tool toy tea][n % 3], 'tags' => words(n, 5).split }
end

bench(25764) { Liquid::Template.parse(page).render!('shop' => { 'name' => 'Corner shop' }, 'products' => products).size }
