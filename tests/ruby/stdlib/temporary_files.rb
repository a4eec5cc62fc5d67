require_relative '../helper'
require 'tempfile'
require 'tmpdir'

test 'Tempfile.create removes its file' do
  path = Tempfile.create(%w[note .txt]) do |file|
    file.syswrite('text')
    assert_equal 'text', File.read(file.path)
    file.path
  end
  assert path.end_with?('.txt') && !File.exist?(path)
end

test 'Dir.mktmpdir removes its tree' do
  path = Dir.mktmpdir do |folder|
    FileUtils.mkdir_p("#{folder}/a/b")
    FileUtils.touch("#{folder}/a/b/c")
    FileUtils.cp_r("#{folder}/a", "#{folder}/copy")
    FileUtils.mv("#{folder}/copy", "#{folder}/moved")
    assert File.file?("#{folder}/moved/b/c")
    folder
  end
  assert !File.exist?(path)
end
