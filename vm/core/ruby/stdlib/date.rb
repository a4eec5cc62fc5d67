# Days of the Gregorian calendar. Those before its start in October 1582 are refused, since Ruby counts them as Julian.

class Time
  autoload :Text, '<internal:lazy/date_text>'

  def to_date = Date.new(year, month, day)
  def to_time = self
end

class Date
  include Comparable

  class Error < ArgumentError; end
  MONTHNAMES = [nil, *Time::Text::MONTHS].freeze
  ABBR_MONTHNAMES = MONTHNAMES.map { |name| name && name[0, 3] }.freeze
  DAYNAMES = Time::Text::DAYS
  ABBR_DAYNAMES = DAYNAMES.map { |name| name[0, 3] }.freeze
  # The Julian day numbers of the calendar's start, and of 1970-01-01.
  ITALY = 2_299_161
  EPOCH = 2_440_588
  private_constant :EPOCH

  class << self
    def civil(...) = new(...)
    def jd(number) = allocate.__send__(:__set, number)
    def today = Time.now.to_date
    def leap?(year) = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
    alias gregorian_leap? leap?
    def valid_date?(year, month, day) = [year, month, day].all?(Numeric) && !__number(year, month, day).nil?
    alias valid_civil? valid_date?

    def ordinal(year, day = 1)
      date = day < 0 ? new(year + 1) + day : new(year) + (day - 1)
      date.year == year ? date : raise(Error, 'invalid date')
    end

    def commercial(year, week = 1, day = 1)
      date = new(year, 1, 4).then { |anchor| anchor + ((week - 1) * 7 + day - anchor.cwday) }
      date.cwyear == year && date.cwday == day ? date : raise(Error, 'invalid date')
    end

    def _parse(text) = Time::Text.guess('' + text)
    def parse(text) = __from_text(_parse(text))
    def strptime(text, template = '%F') = __from_text(Time::Text.read(text, template) || {})

    def iso8601(text)
      text.match?(/\A\s*\d{4}(?:-\d\d-\d\d|\d{4})(?:T|\s*\z)/) ? parse(text) : raise(Error, 'invalid date')
    end

    def __month_length(year, month) = month == 2 ? (leap?(year) ? 29 : 28) : 30 + (month + month / 8) % 2

    def __number(year, month, day)
      month += 13 if month < 0
      return unless month.between?(1, 12)

      day += __month_length(year, month) + 1 if day < 0
      Primitive.days_from_date(year, month, day) + EPOCH if day.between?(1, __month_length(year, month))
    end

    private

    def __from_text(fields)
      return Time.at(fields[:seconds]).utc.to_date if fields[:seconds]
      raise Error, 'invalid date' unless fields.values_at(:year, :mon, :mday, :yday).any?

      year = fields[:year] || today.year
      if fields[:yday]
        ordinal(year, fields[:yday])
      else
        new(year, fields[:mon] || (fields[:year] ? 1 : today.mon), fields[:mday] || 1)
      end
    end
  end

  def initialize(year, month = 1, day = 1) = __set(Date.__number(year, month, day) || raise(Error, 'invalid date'))
  def jd = @number
  def mjd = @number - 2_400_001
  def year = @midnight.year
  def month = @midnight.month
  alias mon month
  def day = @midnight.day
  alias mday day
  def yday = @midnight.yday
  def wday = @midnight.wday
  def cwday = (wday + 6) % 7 + 1
  def cweek = strftime('%V').to_i
  def cwyear = strftime('%G').to_i
  def leap? = Date.leap?(year)
  DAYNAMES.each_with_index { |name, number| define_method(:"#{name.downcase}?") { wday == number } }

  def +(days) = Numeric === days ? self.class.jd(@number + days.floor) : raise(TypeError, 'expected numeric')
  def -(other) = Date === other ? (@number - other.jd).to_r : self + (Numeric === other ? -other : other)

  def >>(months)
    years, index = (year * 12 + month - 1 + months).divmod(12)
    self.class.new(years, index + 1, [day, Date.__month_length(years, index + 1)].min)
  end

  def <<(months) = self >> -months
  def succ = self + 1
  alias next succ
  def next_day(count = 1) = self + count
  def prev_day(count = 1) = self - count
  def next_month(count = 1) = self >> count
  def prev_month(count = 1) = self << count
  def next_year(count = 1) = self >> count * 12
  def prev_year(count = 1) = self << count * 12

  def step(last, stride = 1)
    return to_enum(:step, last, stride) unless block_given?

    @number.step(last.jd, stride) { |number| yield self.class.jd(number) }
    self
  end

  def upto(last, &) = step(last, 1, &)
  def downto(last, &) = step(last, -1, &)
  def <=>(other) = (@number <=> other.jd if Date === other)
  def eql?(other) = Date === other && @number == other.jd
  def hash = @number.hash
  def strftime(template = '%F') = @midnight.strftime(template)
  def to_s = strftime.force_encoding(Encoding::US_ASCII)
  alias iso8601 to_s
  alias xmlschema to_s
  def httpdate = strftime('%a, %d %b %Y %T GMT')
  def rfc2822 = strftime('%a, %-d %b %Y %T %z')
  def inspect = "#<Date: #{self} ((#{@number}j,0s,0n),+0s,#{ITALY}j)>"
  def to_date = self
  def to_time = Time.local(year, month, day)
  def deconstruct_keys(keys) = { year:, month:, day:, yday:, wday: }.then { |all| keys ? all.slice(*keys) : all }
  def marshal_dump = @number
  def marshal_load(number) = __set(number)

  private

  def __set(number)
    raise NotImplementedError, 'dates before 1582-10-15 are not supported' if number < ITALY

    @number = number
    @midnight = Time.at((number - EPOCH) * 86_400).utc
    self
  end
end
