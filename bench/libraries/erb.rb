# Compiles a template of a table, and renders it several times.
require 'harness'
require 'gems'
require 'erb'

template = <<~TEXT * 5
  <h1><%= ERB::Util.h(title) %></h1>
  <table>
  <% rows.each_with_index do |row, index| -%>
    <tr class="<%= index.even? ? 'even' : 'odd' %>"><td><%= row[:id] %></td><td><%= ERB::Util.h(row[:name]) %></td>
    <% if row[:price] > 50 -%>
      <td><%= format('%.2f', row[:price]) %></td>
    <% end -%>
    </tr>
  <% end -%>
  </table>
TEXT
rows = Array.new(100) { |n| { id: n, name: "#{words(n, 3)} & co", price: n * 1.25 } }

bench(233550) do
  compiled = ERB.new(template, trim_mode: '-')
  Array.new(5) { |n| compiled.result_with_hash(title: "Report <#{n}>", rows:).size }.sum
end
