# Asciidoctor's conversion to HTML and DocBook.
require 'asciidoctor'

text = <<~ADOC
  = Guide
  :toc:
  :product: Jacinth

  == Start

  {product} is *bold*, _slanted_ and `fixed` -- see <<Table>>.footnote:[A note.]

  . First
  .. Inner → é
  . Second

  NOTE: Mind the gap.

  [source,ruby]
  ----
  puts 1 < 2 # <1>
  ----
  <1> Compares.

  == Table

  [%header,format=csv]
  |===
  Name,Size
  "a, b",1
  |===
ADOC
%w[html5 docbook5].each { |backend| puts Asciidoctor.convert(text, backend:) }
