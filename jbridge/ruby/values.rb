# Java's value types as Ruby sees them, and the Java counterparts of Ruby's.

module Java
  __add('java.lang.Comparable') do
    include ::Comparable

    def <=>(other)
      compareTo(other) unless other.nil?
    rescue java.lang.ClassCastException, NameError
      raise TypeError, "cannot compare #{self.class} with #{other.class}"
    end
  end

  __add('java.lang.Runnable') do
    def to_proc = proc { run }
  end

  __add('java.lang.Enum') do
    def inspect = to_s
  end

  __add('java.lang.Record') do
    def to_h = getClass.getRecordComponents.map(&:getName).to_h { |name| [name.to_sym, java_send(name)] }
    def deconstruct = to_h.values

    def deconstruct_keys(_)
      to_h.each_with_object({}) do |(name, value), all|
        all[name] = all[Primitive.java_snake_case(name.name).to_sym] = value
      end
    end
  end

  __add('java.lang.Number') do
    def to_f = doubleValue
    def to_i = (value = Primitive.java_unwrap(self)).is_a?(Numeric) ? value.to_i : longValue
    def to_int = to_i
    def to_r = (value = Primitive.java_unwrap(self)).is_a?(Numeric) ? value.to_r : doubleValue.to_r
    def zero? = doubleValue.zero?
    def nonzero? = (self unless zero?)
    def integer? = Primitive.java_unwrap(self).is_a?(Integer)
    def real? = true
    def divmod(other) = (integer? ? to_i : to_r).divmod(other)
    def coerce(other) = (value = Primitive.java_unwrap(self)).is_a?(Numeric) ? value.coerce(other) : to_f.coerce(other)
  end

  __add('java.math.BigDecimal') do
    def to_i = toBigInteger
    def to_r = scale.negative? ? toBigInteger.to_r : Rational(unscaledValue, 10**scale)
    def zero? = signum.zero?
    def +(other) = add(Java.__decimal(other))
    def -(other) = subtract(Java.__decimal(other))
    def *(other) = multiply(Java.__decimal(other))
    def -@ = negate
    def coerce(other) = other.is_a?(Integer) ? [Java.__decimal(other), self] : super

    def to_d
      require 'bigdecimal'
      BigDecimal(toString)
    end
  end

  __add('java.lang.String') do
    def to_str = toString
    def inspect = toString.inspect
  end

  %w[java.lang.StringBuilder java.lang.StringBuffer].each do |type|
    __add(type) do
      def inspect = "#<#{self.class}: #{toString.inspect}>"
    end
  end

  __add('java.lang.Character') do
    def to_i = charValue
    def inspect = "'#{self}'"
  end

  __add('java.lang.Thread') do
    def inspect = "#<#{self.class}:#{getId} #{getName} #{getState}>"
  end

  __add('java.nio.Buffer') do
    def inspect
      address = java.lang.System.identityHashCode(self).to_s(16)
      "#<#{self.class}:0x#{address} position=#{position}, limit=#{limit}, capacity=#{capacity}, readOnly=#{isReadOnly}>"
    end
  end

  __add('java.util.TimeZone') do
    def inspect = getID
  end

  __add('java.time.ZoneId') do
    def inspect = getId
  end

  __add('java.lang.AutoCloseable') do
    # Closes as try-with-resources does: a failure to close does not hide the block's own.
    def use
      yield self
    rescue Exception => failure
      raise
    ensure
      begin
        close
      rescue java.lang.Throwable => e
        raise unless failure

        failure.addSuppressed(e) if failure.is_a?(JavaProxy)
      end
    end
  end

  __add('java.util.Optional') do
    def to_a = isPresent ? [get] : []
    alias deconstruct to_a
  end

  __add('java.util.concurrent.Future') do
    def value = get
  end

  __add('java.util.regex.Pattern') do
    def match(text) = (found = matcher(text)).find ? found : nil
    def match?(text) = matcher(text).find
    def =~(text) = match(text)&.start
    def ===(text) = (text.is_a?(String) || text.is_a?(Symbol)) && match?(text)
    def casefold? = flags.anybits?(java.util.regex.Pattern::CASE_INSENSITIVE)
  end

  __add('java.util.regex.Matcher') do
    def [](index, *count) = index.is_a?(String) || index.is_a?(Symbol) ? group(index) : to_a[index, *count]
    def to_a = (0..groupCount).map { |index| group(index) }
    def captures = to_a.drop(1)
    def begin(index) = start(index)
    def offset(index) = [start(index), self.end(index)]
    def values_at(*indices) = indices.map { |index| self[index] }
    def size = groupCount + 1
    alias length size
    def regexp = pattern
    def string = __text.to_s
    def pre_match = java.lang.String.new(string).substring(0, start)
    def post_match = java.lang.String.new(string).substring(self.end)

    private def __text
      self.class.field_reader(text: :__text)
      __text
    end
  end

  __add('java.time.Instant') do
    def to_time = Time.at(getEpochSecond, getNano, :nsec).utc
  end

  __add('java.time.LocalDateTime') do
    def to_time = atZone(java.time.ZoneId.systemDefault).toInstant.to_time.localtime
  end

  %w[java.time.OffsetDateTime java.time.ZonedDateTime].each do |type|
    __add(type) do
      def to_time = toInstant.to_time.localtime(getOffset.getTotalSeconds)
    end
  end

  __add('java.util.Date') do
    def to_time = Time.at(0, getTime, :millisecond)
  end

  class << self
    def __boxed(type)
      name = Primitive.java_name(type)
      return type if name.include?('.') || name.start_with?('[')

      __find("java.lang.#{{ 'int' => 'Integer', 'char' => 'Character' }.fetch(name, name.capitalize)}") || type
    end

    def __decimal(number)
      return number unless number.is_a?(Numeric)
      raise RangeError, "#{number} is out of range for java.math.BigDecimal" unless number.finite?
      return java.math.BigDecimal.new(number.numerator).divide(__decimal(number.denominator)) if number.is_a?(Rational)

      decimal = java.math.BigDecimal.new(number.to_s)
      # Ruby's BigDecimal writes 100 as 0.1e3, which Java would go on printing with an exponent.
      decimal.scale.between?(-100, -1) ? decimal.setScale(0) : decimal
    end

    # What a Ruby object becomes for the Java type of this name, or nil.
    def __counterpart(object, type)
      case type
      when 'java.lang.Class', 'java.lang.reflect.Type' 
        Primitive.java_class(object) || (object.become_java! if object.is_a?(Class))
      when 'java.lang.Thread', 'java.lang.Runnable' then __thread(object)
      when 'java.io.Reader' then java.io.InputStreamReader.new(__input_stream(object), 'UTF-8')
      when 'java.io.Writer' then java.io.OutputStreamWriter.new(__output_stream(object), 'UTF-8')
      when 'java.io.InputStream' then __input_stream(object)
      when 'java.io.OutputStream' then __output_stream(object)
      when 'java.io.File' then java.io.File.new(object.to_path) if object.respond_to?(:to_path)
      when 'java.nio.file.Path' then java.nio.file.Path.of(object.to_path) if object.respond_to?(:to_path)
      else
        return __time(object, type) unless object.is_a?(Numeric)

        __decimal(object) unless object.is_a?(Rational)
      end
    end

    # A Ruby thread has a Java thread from its first use of Java on.
    def __thread(thread)
      return java.lang.Thread.currentThread if thread.equal?(Thread.current)

      Primitive.java_invite(thread) unless Primitive.java_context(thread)
      while thread.alive?
        context = Primitive.java_context(thread)
        found = context && __helper(:Interrupts).thread(context)
        return found if found

        sleep 0.001
      end
      raise ThreadError, 'a thread that has ended has no Java thread'
    end

    def __time(object, type)
      time = object.is_a?(Time) ? object : object.to_time
      instant = java.time.Instant.ofEpochSecond(time.to_i, time.nsec)
      offset = instant.atOffset(java.time.ZoneOffset.ofTotalSeconds(time.utc_offset))
      case type
      when 'java.time.Instant', 'java.time.temporal.Temporal' then instant
      when 'java.time.OffsetDateTime' then offset
      when 'java.time.LocalDateTime', 'java.time.chrono.ChronoLocalDateTime' then offset.toLocalDateTime
      when 'java.time.LocalDate', 'java.time.chrono.ChronoLocalDate' then offset.toLocalDate
      when 'java.util.Calendar', 'java.util.GregorianCalendar' then java.util.GregorianCalendar.from(offset.toZonedDateTime)
      when 'java.sql.Timestamp' then java.sql.Timestamp.from(instant)
      when 'java.sql.Date', 'java.sql.Time' then __find(type).new(instant.toEpochMilli)
      else type.start_with?('java.time.') ? offset.toZonedDateTime : java.util.Date.from(instant)
      end
    end
  end
end
