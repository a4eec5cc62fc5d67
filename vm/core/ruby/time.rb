# Making, moving and showing times. They count whole nanoseconds.

class Time
  class << self
    def now(**options) = Primitive.time_set(allocate, Primitive.clock_nanoseconds, __zone(options[:in]))

    def at(time, fraction = nil, unit = :microsecond, **options)
      zone = options[:in] || !(Time === time) ? __zone(options[:in]) : Primitive.time_zone(time)
      nanoseconds = Time === time ? Primitive.time_nanoseconds(time) : __scale(time, 1_000_000_000)
      if fraction
        scale = case unit
                when :millisecond then 1_000_000
                when :microsecond, :usec then 1000
                when :nanosecond, :nsec then 1
                else raise ArgumentError, "unexpected unit: #{unit}"
                end
        nanoseconds += __scale(fraction, scale)
      end
      Primitive.time_set(allocate, nanoseconds, zone)
    end

    def utc(*fields) = __from_fields(fields, true)
    alias gm utc
    def local(*fields) = __from_fields(fields, nil)
    alias mktime local

    def __scale(number, scale)
      return number * scale if Integer === number
      unless Numeric === number || number.respond_to?(:to_int)
        raise TypeError, "can't convert #{number.nil? ? 'NilClass' : number.class} into an exact number"
      end

      ((number.respond_to?(:to_r) ? number.to_r : number.to_int) * scale).floor
    end

    # A zone as the primitives spell it.
    def __zone(zone)
      return if zone.nil?
      return true if zone == 'UTC' || zone == 'Z' || zone == '-00:00'

      offset = String === zone ? __parse_offset(zone) : __scale(zone, 1)
      offset.abs < 86_400 ? offset : raise(ArgumentError, 'utc_offset out of range')
    end

    private

    def __parse_offset(text)
      if (match = /\A([-+])(\d\d)(?::?([0-5]\d)(?::?([0-5]\d))?)?\z/.match(text))
        (match[2].to_i * 3600 + match[3].to_i * 60 + match[4].to_i) * (match[1] == '-' ? -1 : 1)
      elsif text.size == 1 && (index = 'YXWVUTSRQPONZABCDEFGHIKLM'.index(text))
        (index - 12) * 3600
      else
        raise ArgumentError, %("+HH:MM", "-HH:MM", "UTC" or "A".."I","K".."Z" expected for utc_offset: #{text})
      end
    end

    def __from_fields(fields, zone)
      unless fields.size == 10 || fields.size.between?(1, 8)
        raise ArgumentError, "wrong number of arguments (given #{fields.size}, expected 1..8)"
      end

      later = fields.size == 10 && !fields[8]
      fields = fields.first(6).reverse if fields.size == 10
      allocate.__set_fields(fields, zone, later)
    end
  end

  def initialize(year = (now = true), month = nil, day = nil, hour = nil, minute = nil, second = nil, zone = nil,
                 precision: 9, **options)
    raise ArgumentError, 'timezone argument given as positional and keyword arguments' if zone && options[:in]

    zone ||= options[:in]
    return Primitive.time_set(self, Primitive.clock_nanoseconds, Time.__zone(zone)) if now

    if String === year && !month && !year.match?(/\A\d{4,}\z/)
      match = /\A([-+]?\d{4,})-(\d\d)-(\d\d)(?:T|\s+)(\d\d):(\d\d):(\d\d)(?:\.(\d+))?\s*(\S+)?\z/.match(year)
      unless match
        raise ArgumentError, year.match?(/\A\d+(-\d\d){1,2}\z/) ? 'no time information' : "can't parse: #{year.inspect}"
      end

      year, month, day, hour, minute = match.captures
      second = "#{match[6]}.#{match[7].to_s[0, precision && precision >= 0 ? precision : 9]}0".to_r
      zone = match[8] || zone
    end
    __set_fields([year, month, day, hour, minute, second], Symbol === zone ? nil : Time.__zone(zone), zone == :std)
  end

  def initialize_copy(other) = Primitive.time_set(self, Primitive.time_nanoseconds(other), Primitive.time_zone(other))

  def __set_fields(fields, zone, later)
    year, month, day, hour, minute, second, microseconds = fields
    if String === month
      month = (%w[jan feb mar apr may jun jul aug sep oct nov dec].index(month.downcase) || month.to_i - 1) + 1
    end
    month = __field(month || 1, 1..12, 'mon')
    days = Primitive.days_from_date(__field(year, nil, nil), month, __field(day || 1, 1..31, 'mday'))
    minutes = __field(hour || 0, 0..24, 'argument') * 60 + __field(minute || 0, 0..59, 'min')
    rest = Time.__scale(String === second ? Integer(second, 10) : second || 0, 1_000_000_000)
    raise ArgumentError, 'sec out of range' unless rest.between?(0, 60_999_999_999)

    if microseconds
      raise ArgumentError, 'subsecx out of range' unless microseconds >= 0 && microseconds < 1_000_000

      rest += Time.__scale(microseconds, 1000) - rest % 1_000_000_000
    end
    seconds = days * 86_400 + minutes * 60
    seconds -= zone || Primitive.local_offset(seconds + rest / 1_000_000_000, later) unless zone == true
    Primitive.time_set(self, seconds * 1_000_000_000 + rest, zone)
  end

  def +(seconds)
    raise TypeError, 'time + time?' if Time === seconds

    __at(Primitive.time_nanoseconds(self) + Time.__scale(seconds, 1_000_000_000))
  end

  def -(other)
    return (Primitive.time_nanoseconds(self) - Primitive.time_nanoseconds(other)).fdiv(1_000_000_000) if Time === other

    __at(Primitive.time_nanoseconds(self) + Time.__scale(other, -1_000_000_000))
  end

  def round(digits = 0) = __at((Primitive.time_nanoseconds(self) * 2 + (unit = __unit(digits))) / (2 * unit) * unit)
  def floor(digits = 0) = __at(Primitive.time_nanoseconds(self) / (unit = __unit(digits)) * unit)
  def ceil(digits = 0) = __at(Primitive.time_nanoseconds(self).ceildiv(unit = __unit(digits)) * unit)
  def usec = nsec / 1000
  alias tv_usec usec
  def subsec = nsec == 0 ? 0 : Rational(nsec, 1_000_000_000)
  def to_r = Rational(Primitive.time_nanoseconds(self), 1_000_000_000)
  def to_a = [sec, min, hour, day, month, year, wday, yday, dst?, zone]
  def utc = __move(true)
  alias gmtime utc
  def localtime(zone = nil) = __move(Time.__zone(zone))
  def getutc = dup.utc
  alias getgm getutc
  def getlocal(zone = nil) = dup.localtime(zone)
  def sunday? = wday == 0
  def monday? = wday == 1
  def tuesday? = wday == 2
  def wednesday? = wday == 3
  def thursday? = wday == 4
  def friday? = wday == 5
  def saturday? = wday == 6
  def to_s = strftime(utc? ? '%F %T UTC' : '%F %T %z').force_encoding(Encoding::US_ASCII)
  def ctime = strftime('%c')
  alias asctime ctime

  def inspect
    fraction = ".#{strftime('%N').sub(/0+\z/, '')}" unless nsec == 0
    zone = utc? ? 'UTC' : strftime(utc_offset % 60 == 0 ? '%z' : '%::z').delete(':')
    "#{strftime('%F %T')}#{fraction} #{zone}".force_encoding(Encoding::US_ASCII)
  end

  def xmlschema(digits = 0) = strftime("%FT%T#{".%#{digits.to_int}N" if digits > 0}#{utc? ? 'Z' : '%:z'}")
  alias iso8601 xmlschema

  def deconstruct_keys(keys)
    raise TypeError, "wrong argument type #{keys.class} (expected Array or nil)" unless keys.nil? || Array === keys

    all = { year:, month:, day:, yday:, wday:, hour:, min:, sec:, subsec:, dst: dst?, zone: }
    keys ? all.merge(mon: month).slice(*keys) : all
  end

  private

  def __at(nanoseconds) = Primitive.time_set(Time.allocate, nanoseconds, Primitive.time_zone(self))
  def __unit(digits) = (digits ||= 0) < 0 ? raise(ArgumentError, 'negative ndigits given') : 10**[9 - digits, 0].max

  def __move(zone)
    return self if zone == Primitive.time_zone(self)
    raise FrozenError.new("can't modify frozen #{self.class}: #{inspect}", receiver: self) if frozen?

    Primitive.time_set(self, Primitive.time_nanoseconds(self), zone)
  end

  def __field(value, range, name)
    value = String === value ? Integer(value, 10) : Primitive.implicit_integer(value)
    range.nil? || range.cover?(value) ? value : raise(ArgumentError, "#{name} out of range")
  end
end
