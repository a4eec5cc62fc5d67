# Whether a descriptor's reads and writes wait.
require 'fcntl'

class IO
  def nonblock? = fcntl(Fcntl::F_GETFL).anybits?(Fcntl::O_NONBLOCK)

  def nonblock=(wanted)
    fcntl(Fcntl::F_SETFL, fcntl(Fcntl::F_GETFL) ^ Fcntl::O_NONBLOCK) unless nonblock? == (wanted ? true : false)
  end

  def nonblock(wanted = true)
    raise ArgumentError, 'called without block' unless block_given?

    former = nonblock?
    begin
      self.nonblock = wanted
      yield self
    ensure
      self.nonblock = former
    end
  end
end
