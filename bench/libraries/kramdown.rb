# Converts Markdown with headings, lists, quotations, tables, links and code to HTML.
require 'harness'
require 'gems'
require 'kramdown'

text = Array.new(40) { |n| <<~TEXT }.join
  ## #{words(n, 3).capitalize} #{n}

  The **#{words(n, 2)}** #{words(n, 25)} has *emphasis*, `code_#{n}` and [a link](https://example.org/#{n} "title") -- "quoted".
  #{words(n + 1, 20)}[^#{n}]

  [^#{n}]: #{words(n, 5)}

  * #{words(n, 5)}
    1. #{words(n + 2, 6)}
  * #{words(n + 3, 4)}

  > #{words(n, 12)}

      puts "#{words(n, 3)}" if a < b

  | Name | Size |
  |------|-----:|
  | #{words(n, 2)} | #{n} |

TEXT

bench(58907) { Kramdown::Document.new(text, syntax_highlighter: nil).to_html.size }
