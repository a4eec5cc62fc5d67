# Rake's tasks, rules and file lists.
require 'rake'
require 'tmpdir'

Dir.mktmpdir do |folder|
  Dir.chdir(folder) do
    File.write('a.txt', "one\n")
    File.write('Rakefile', <<~'RUBY')
      rule('.up' => '.txt') { |task| File.write(task.name, File.read(task.source).upcase) }
      namespace :text do
        desc 'Shows the results'
        task(:show, [:label] => FileList['*.txt'].ext('.up')) { |task, args| puts "#{args.label}: #{File.read(task.source)}" }
      end
      multitask(both: %w[text:show shell])
      task(:shell) { sh 'true', verbose: false }
    RUBY
    Rake.application.run(['text:show[result]', 'both'])
    puts Rake::Task.tasks.map(&:name)
  end
end
