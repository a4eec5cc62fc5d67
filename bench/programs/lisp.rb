# Stresses pattern matching, closures and hash environments: a small Lisp that reads and runs a program.
require 'harness'

Scope = Struct.new(:variables, :parent) do
  def [](name) = variables.fetch(name) { parent[name] }
end

def read(tokens)
  case (token = tokens.shift)
  when '(' then [].tap { |list| list << read(tokens) until tokens.first == ')' && tokens.shift }
  when /\A-?\d+\z/ then token.to_i
  else token.to_sym
  end
end

def run(form, scope)
  case form
  in Integer then form
  in Symbol then scope[form]
  in [:if, test, yes, no] then run(run(test, scope) ? yes : no, scope)
  in [:define, Symbol => name, value] then scope.variables[name] = run(value, scope)
  in [:lambda, Array => names, body] then ->(*values) { run(body, Scope.new(names.zip(values).to_h, scope)) }
  in [:begin, *steps] then steps.map { run(it, scope) }.last
  in [function, *arguments] then run(function, scope).call(*arguments.map { run(it, scope) })
  end
end

SOURCE = <<~LISP
  (begin (define tak (lambda (x y z) (if (< y x) (tak (tak (- x 1) y z) (tak (- y 1) z x) (tak (- z 1) x y)) z)))
         (tak 14 9 4))
LISP

bench(9) do
  globals = Scope.new(%i[+ - * <].to_h { |name| [name, name.to_proc] })
  run(read(SOURCE.scan(/[()]|[^\s()]+/)), globals)
end
