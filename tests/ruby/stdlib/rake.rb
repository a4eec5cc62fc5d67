require_relative '../helper'
require 'rake'

test 'tasks run once, after their prerequisites' do
  order = []
  Rake::Task.define_task(:compile) { order << :compile }
  Rake::Task.define_task(package: :compile) { order << :package }
  Rake::Task.define_task(all: %i[package compile]).invoke
  assert_equal %i[compile package], order
end
