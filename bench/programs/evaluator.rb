# Stresses pattern matching, case dispatch and Data in a tree evaluator and a stack machine.
require 'harness'

Number = Data.define(:value)
Binary = Data.define(:operator, :left, :right)

def tree(depth) = depth.zero? ? Number.new(3) : Binary.new(%i[+ * -][depth % 3], tree(depth - 1), tree(depth / 2))

def evaluate(node)
  case node
  in Number[value] then value
  in Binary[operator, left, right] then evaluate(left).public_send(operator, evaluate(right)) % 1009
  end
end

def assemble(node, code = [])
  return code << [:push, node.value] if node.is_a?(Number)

  assemble(node.right, assemble(node.left, code)) << [node.operator]
end

def execute(code)
  code.each_with_object([]) do |(instruction, operand), stack|
    case instruction
    when :push then stack.push(operand)
    when :+ then stack.push((stack.pop + stack.pop) % 1009)
    when :* then stack.push(stack.pop * stack.pop % 1009)
    when :- then stack.push((-stack.pop + stack.pop) % 1009)
    end
  end.last
end

root = tree(60)
code = assemble(root)

bench(486) { evaluate(root) + 5.times.sum { execute(code) } }
