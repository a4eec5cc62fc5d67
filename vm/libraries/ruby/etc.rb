# Facts about the machine. The user and group databases are not covered.

module Etc
  def self.nprocessors = Primitive.processor_count
  def self.getlogin = ENV['USER']
  def self.sysconfdir = +'/etc'
  def self.systmpdir = +'/tmp'
end
