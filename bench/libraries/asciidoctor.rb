# Converts a manual with sections, lists, tables, listings and inline markup to HTML.
require 'harness'
require 'gems'
require 'asciidoctor'

manual = "= Manual\n:toc:\n:product: Widget\n\n" + Array.new(40) { |n| <<~TEXT }.join
  == #{words(n, 3).capitalize} #{n}

  The *{product}* #{words(n, 25)} has _#{words(n, 2)}_ and `code_#{n}`; see <<part#{n}>> -- or https://example.org/#{n}[the site].
  #{words(n + 1, 20)}.footnote:[#{words(n, 4)}]

  [[part#{n}]]
  === Details

  * #{words(n, 5)}
  ** #{words(n + 2, 6)}
  * #{words(n + 3, 4)}

  NOTE: #{words(n, 12)}

  [source,ruby]
  ----
  puts "#{words(n, 3)}" if a < b # <1>
  ----
  <1> #{words(n, 4)}

  |===
  |Name |Size

  |#{words(n, 2)} |#{n}
  |#{words(n + 5, 2)} |#{n * 3}
  |===

TEXT

bench(104027) { Asciidoctor.convert(manual, safe: :safe).size }
