# Reports the time that collections take while it is enabled.

module GC::Profiler
  class << self
    def enabled? = !@since.nil?

    def enable
      @since ||= __now
      nil
    end

    def disable
      @earlier = __totals
      @since = nil
    end

    def clear
      @earlier = nil
      @since &&= __now
      nil
    end

    def total_time = __totals.last / 1e9

    def result
      count, = __totals
      count == 0 ? '' : format("GC %d invokes, %.6f seconds.\n", count, total_time)
    end

    def report(out = $stdout)
      out << result
      nil
    end

    def __now = [GC.count, GC.total_time]

    def __totals
      earlier = @earlier || [0, 0]
      @since ? earlier.zip(__now, @since).map { |before, now, start| before + now - start } : earlier
    end
  end
end
