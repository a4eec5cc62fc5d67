# As in CRuby without its extension, Reline is the line editor.
require 'reline'

Readline = Reline
