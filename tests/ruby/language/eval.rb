require_relative '../helper'

def binding_with(secret) = binding

test 'eval sees and changes local variables' do
  total = 1
  eval('total += 1')
  assert_equal 2, total
  assert_equal 9, eval('secret', binding_with(9))
end

test 'a binding keeps the variables that eval makes' do
  scope = binding_with(1)
  scope.eval('added = secret + 1')
  scope.local_variable_set(:third, 3)
  assert_equal %i[added secret third], scope.local_variables.sort
  assert_equal 5, scope.eval('added + third')
end

test 'file and line' do
  assert_equal ['rules.rb', 11], eval("\n[__FILE__, __LINE__]", nil, 'rules.rb', 10)
  assert_raises(SyntaxError) { eval('def (') }
end

test 'instance_eval and instance_exec' do
  object = Object.new
  object.instance_exec(4) { |value| @value = value }
  object.instance_eval { def value = @value }
  assert_equal [4, 4], [object.value, object.instance_eval('@value')]
  assert_equal [:value], object.singleton_methods
end

test 'class_eval finds constants only for a string' do
  holder = Class.new { const_set(:LIMIT, 3) }
  holder.class_eval('def limit = LIMIT')
  holder.class_eval { def outer_limit = LIMIT }
  assert_equal 3, holder.new.limit
  assert_raises(NameError) { holder.new.outer_limit }
end

test 'numbered parameters are not local variables of a binding' do
  taken = proc { _1 && binding }.call(1)
  assert !taken.local_variables.include?(:_1)
  assert_raises(NameError) { taken.local_variable_get(:_1) }
end

test 'evaluated code has a default visibility of its own' do
  def furnish(target) = target.class_eval("private\ndef hidden = 1")
  target = Class.new { eval('private'); def shown = 1 }
  furnish(target)
  assert_equal [[:shown], [:hidden]], [target.instance_methods(false), target.private_instance_methods(false)]
end

test 'yield outside a method is a syntax error in eval too' do
  assert_raises(SyntaxError, /Invalid yield/) { eval('yield') }
end

test 'a binding shows the implicit parameters of its own block' do
  assert_equal [[:it], 5], proc { it; [binding.implicit_parameters, binding.implicit_parameter_get(:it)] }.call(5)
end

test 'a binding takes variables that are named like keywords' do
  scope = binding
  scope.local_variable_set(:class, 1)
  scope.local_variable_set(:plain, 2)
  assert_equal [1, 2], [scope.local_variable_get(:class), scope.eval('plain')]
end
