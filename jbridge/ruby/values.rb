# Java's value types as Ruby sees them, and the Java counterparts of Ruby's.

module Java
  __add('java.lang.Class') do
    def ruby_class = Primitive.java_mirror(Java.__support.number(self))
    def inspect = "#<#{self.class}: #{getName}>"
    def constructor(*types) = getConstructor(*types.map { |type| Java.__type(type) })
    def declared_constructor(*types) = getDeclaredConstructor(*types.map { |type| Java.__type(type) })
    def declared_method(name, *types) = getDeclaredMethod(name, *types.map { |type| Java.__type(type) })
    def field(name) = getField(name)
    def declared_field(name) = getDeclaredField(name)
    def resource_as_stream(name) = getResourceAsStream(name)
  end

  __override('java.lang.Class') do
    def to_s = getTypeName
  end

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
        all[name] = all[name.to_s.gsub(/(?<=[a-z0-9])[A-Z]/) { |letter| "_#{letter}" }.downcase.to_sym] = value
      end
    end
  end

  __add('java.lang.Number') do
    def to_f = doubleValue
    def to_i = (value = Primitive.java_unwrap(self)).is_a?(Numeric) ? value.to_i : longValue
    def to_int = to_i
    def zero? = doubleValue.zero?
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
    def inspect = "#<#{self.class}: #{toString.inspect}>"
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

    def __decimal(number) = number.is_a?(Numeric) ? java.math.BigDecimal.new(number.to_s) : number

    # What a Ruby object becomes for the Java type of this name, or nil.
    def __counterpart(object, type)
      case type
      when 'java.lang.Class', 'java.lang.reflect.Type' then Primitive.java_class(object)
      when 'java.io.InputStream' then __input_stream(object)
      when 'java.io.OutputStream' then __output_stream(object)
      when 'java.io.File' then java.io.File.new(object.to_path) if object.respond_to?(:to_path)
      when 'java.nio.file.Path' then java.nio.file.Path.of(object.to_path) if object.respond_to?(:to_path)
      else
        return __time(object, type) unless object.is_a?(Numeric)

        java.math.BigDecimal.new(object.to_s) unless object.is_a?(Rational)
      end
    end

    def __time(object, type)
      time = object.is_a?(Time) ? object : object.to_time
      instant = java.time.Instant.ofEpochSecond(time.to_i, time.nsec)
      offset = instant.atOffset(java.time.ZoneOffset.ofTotalSeconds(time.utc_offset))
      case type
      when 'java.time.Instant' then instant
      when 'java.time.OffsetDateTime' then offset
      when 'java.time.LocalDateTime' then offset.toLocalDateTime
      when 'java.time.LocalDate' then offset.toLocalDate
      when 'java.util.Calendar' then java.util.GregorianCalendar.from(offset.toZonedDateTime)
      when 'java.sql.Timestamp' then java.sql.Timestamp.from(instant)
      when 'java.sql.Date', 'java.sql.Time' then __find(type).new(instant.toEpochMilli)
      else type.start_with?('java.time.') ? offset.toZonedDateTime : java.util.Date.from(instant)
      end
    end
  end
end
