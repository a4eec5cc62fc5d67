# kramdown's conversion to HTML, LaTeX and Markdown.
require 'kramdown'

document = Kramdown::Document.new(<<~MARKDOWN, syntax_highlighter: nil)
  # Café "menu"

  Some *stress*, a [link](/a "Title"), `code` and a note.[^1]

  * one
    1. inner

  | Name | Size |
  |:-----|-----:|
  | a    | 1    |

  > Quoted -- <span class="x">HTML</span>

  [^1]: The note.
MARKDOWN
puts document.to_html, document.to_latex, document.to_kramdown
