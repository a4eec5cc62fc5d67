# Running a command with pipes to its standard streams.

module Open3
  class << self
    def popen3(*command, **options, &) = __open(command, options, [:out, :err], &)
    def popen2(*command, **options, &) = __open(command, options, [:out], &)
    def popen2e(*command, **options, &) = __open(command, options, [[:out, :err]], &)
    def capture3(*command, **options) = __capture(command, [:out, :err], **options)
    def capture2(*command, **options) = __capture(command, [:out], **options)
    def capture2e(*command, **options) = __capture(command, [[:out, :err]], **options)

    private

    def __open(command, options, outputs)
      child_input, input = IO.pipe
      readers, writers = outputs.map { IO.pipe }.transpose
      begin
        waiter = Process.detach(spawn(*command, **options, **outputs.zip(writers).to_h, in: child_input))
      ensure
        [child_input, *writers, *([input, *readers] unless waiter)].each(&:close)
      end
      return [input, *readers, waiter] unless block_given?

      begin
        yield input, *readers, waiter
      ensure
        [input, *readers].each(&:close)
        waiter.join
      end
    end

    def __capture(command, outputs, stdin_data: '', binmode: false, **options)
      __open(command, options, outputs) do |input, *readers, waiter|
        threads = readers.map { |reader| Thread.new { (binmode ? reader.binmode : reader).read } }
        begin
          stdin_data.respond_to?(:readpartial) ? IO.copy_stream(stdin_data, input) : input.write(stdin_data)
        rescue Errno::EPIPE
          nil
        end
        input.close
        [*threads.map(&:value), waiter.value]
      end
    end
  end
end
