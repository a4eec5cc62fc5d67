# Marshal, in version 4.8 of the format.

module Marshal
  MAJOR_VERSION = 4
  MINOR_VERSION = 8

  class Writer
    def initialize(depth)
      @out = String.new << MAJOR_VERSION << MINOR_VERSION
      @symbols = {}
      @objects = {}.compare_by_identity
      @encodings = {}
      @depth = depth
    end

    def out = @out

    def long(number)
      return @out << (number == 0 ? 0 : number + 5) if number >= 0 && number < 123
      return @out << ((number - 5) & 0xff) if number < 0 && number > -124

      count = (number.bit_length + 7) / 8
      count = 1 if count == 0
      @out << (number < 0 ? 256 - count : count)
      count.times { |index| @out << ((number >> (8 * index)) & 0xff) }
    end

    def bytes(text)
      long(text.bytesize)
      @out << text.b
    end

    def tag(letter) = @out << letter

    def symbol(name)
      return tag(';') && long(@symbols[name]) if @symbols.key?(name)

      @symbols[name] = @symbols.size
      extras = name.name.ascii_only? ? {} : encoding_of(name)
      wrapped(extras) { tag(':') && bytes(name.name) }
    end

    def encoding_of(text)
      case encoding = text.encoding
      when Encoding::BINARY then {}
      when Encoding::UTF_8 then { E: true }
      when Encoding::US_ASCII then { E: false }
      else { encoding: @encodings[encoding] ||= encoding.name.b }
      end
    end

    def fields(pairs)
      long(pairs.size)
      pairs.each { |name, field| symbol(name) && value(field) }
    end

    def wrapped(extras)
      tag('I') unless extras.empty?
      yield
      fields(extras) unless extras.empty?
      self
    end

    def name_of(kind)
      name = Primitive.permanent_name(kind)
      raise TypeError, "can't dump anonymous #{Class === kind ? 'class' : 'module'} #{kind}" unless name
      raise TypeError, "#{name} can't be referred to" unless Object.const_get(name).equal?(kind)

      name
    end

    def typed(letter, object) = tag(letter) && symbol(name_of(Primitive.class_of(object)).to_sym)

    # The modules that extend the object, and its class if that is a subclass of `base`.
    def lineage(object, base = nil)
      Primitive.extensions_of(object).each { |mixin| tag('e') && symbol(name_of(mixin).to_sym) }
      typed('C', object) if base && !object.instance_of?(base)
    end

    def value(object)
      raise ArgumentError, 'exceed depth limit' if @depth == 0

      @depth -= 1
      case object
      when nil then tag('0')
      when true then tag('T')
      when false then tag('F')
      when Symbol then symbol(object)
      else
        if Integer === object && object.bit_length < 31 then tag('i') && long(object)
        elsif @objects.key?(object) then tag('@') && long(@objects[object])
        else first_mention(object)
        end
      end
      @depth += 1
    end

    def remember(object) = @objects[object] = @objects.size

    def first_mention(object)
      if Kernel === object && !object.respond_to?(:marshal_dump, true) && object.respond_to?(:_dump, true)
        text = object.__send__(:_dump, -1)
        raise TypeError, '_dump() must return string' unless String === text

        wrapped(encoding_of(text).merge(Primitive.variables_of(text))) { typed('u', object) && bytes(text) }
        return remember(object)
      end
      remember(object)
      case object
      when Float then tag('f') && bytes(float_text(object))
      when Integer then big(object)
      when Module
        raise TypeError, "singleton class can't be dumped" if object.singleton_class?

        tag(Class === object ? 'c' : 'm') && bytes(name_of(object))
      when Rational then typed('U', object) && value([object.numerator, object.denominator])
      when Complex then typed('U', object) && value(object.rect)
      when Time then time(object)
      else
        if Kernel === object && object.respond_to?(:marshal_dump, true)
          return typed('U', object) && value(object.__send__(:marshal_dump))
        end

        contents(object, Primitive.variables_of(object))
      end
    end

    def contents(object, variables)
      case object
      when String
        wrapped(encoding_of(object).merge(variables)) { lineage(object, String); tag('"') && bytes(object) }
      when Regexp
        wrapped(encoding_of(object).merge(variables)) do
          lineage(object, Regexp)
          tag('/') && bytes(object.source) << (object.options & 0xff)
        end
      when Array
        wrapped(variables) { lineage(object, Array); tag('[') && long(object.__size); object.each { value(it) } }
      when Hash then table(object, variables)
      when Struct, Data
        wrapped(variables) { lineage(object); typed('S', object) && fields(object.members.zip(object.__values)) }
      else
        lineage(object)
        typed('o', object) && fields(state_of(object).merge(variables))
      end
    end

    def table(object, variables)
      raise TypeError, "can't dump hash with default proc" if object.default_proc

      wrapped(Hash.ruby2_keywords_hash?(object) ? { K: true, **variables } : variables) do
        lineage(object, Hash)
        tag('C') && symbol(:Hash) if object.compare_by_identity?
        tag(object.default.nil? ? '{' : '}') && long(object.__size)
        object.each_pair { |key, entry| value(key) && value(entry) }
        value(object.default) unless object.default.nil?
      end
    end

    # What core classes keep out of sight.
    def state_of(object)
      case object
      when Range then { excl: object.exclude_end?, begin: object.begin, end: object.end }
      when Exception
        { mesg: Primitive.hidden_get(object, :message), bt: object.backtrace, **{ cause: object.cause }.compact }
      when Set then { '@hash': object.__table.dup.tap { it.default = false } }
      when IO then raise TypeError, 'instance of IO needed'
      when MatchData then raise TypeError, "can't dump MatchData"
      when Thread::Queue, Thread::ConditionVariable then raise TypeError, "can't dump #{object.class}"
      else
        return {} if Primitive.plain?(object)

        raise TypeError, "no _dump_data is defined for class #{Primitive.class_of(object)}"
      end
    end

    def time(object)
      utc = object.getutc
      flags = object.utc? ? 3 : 2
      date = flags << 30 | (utc.year - 1900) << 14 | (utc.month - 1) << 10 | utc.day << 5 | utc.hour
      raise ArgumentError, "year too big to marshal: #{utc.year} UTC" unless (1900..67_435).cover?(utc.year)

      extras = Primitive.variables_of(object)
      extras.update(nano_num: utc.nsec % 1000, nano_den: 1) if utc.nsec % 1000 != 0
      extras[:offset] = object.utc_offset unless object.utc?
      extras[:zone] = object.zone
      @objects.delete(object)
      wrapped(extras) { typed('u', object) && bytes([date, utc.min << 26 | utc.sec << 20 | utc.usec].pack('VV')) }
      remember(object)
    end

    def float_text(number)
      return number.nan? ? 'nan' : number < 0 ? '-inf' : 'inf' unless number.finite?

      mantissa, exponent = number.abs.to_s.split('e')
      whole, fraction = mantissa.split('.')
      digits = (whole + fraction).sub(/\A0+/, '')
      point = exponent.to_i + digits.size - fraction.size
      digits = digits.sub(/0+\z/, '')
      text = if number == 0 then '0'
             elsif point < -3 || point > digits.size then "#{digits.dup.insert(1, '.').chomp('.')}e#{point - 1}"
             elsif point > 0 then digits.dup.insert(point, '.').chomp('.')
             else "0.#{'0' * -point}#{digits}"
             end
      number < 0 || 1 / number < 0 ? "-#{text}" : text
    end

    def big(number)
      digits = number.abs.digits(65_536)
      tag('l') << (number < 0 ? '-' : '+')
      long(digits.size)
      @out << digits.pack('v*')
    end
  end

  class Reader
    SPECIAL_FLOATS = { 'nan' => Float::NAN, 'inf' => Float::INFINITY, '-inf' => -Float::INFINITY }.freeze

    def initialize(source, visit, freeze)
      @text = String.try_convert(source)
      unless @text || (source.respond_to?(:getbyte) && source.respond_to?(:read))
        raise TypeError, 'instance of IO needed'
      end

      source.binmode if !@text && source.respond_to?(:binmode)
      @source = source
      @position = 0
      @visit = visit
      @freeze = freeze
      @symbols = []
      @objects = []
      major, minor = byte, byte
      return if major == MAJOR_VERSION && minor <= MINOR_VERSION

      raise TypeError, "incompatible marshal file format (can't be read)\n" \
                       "\tformat version 4.8 required; #{major}.#{minor} given"
    end

    def too_short = raise(ArgumentError, 'marshal data too short')

    def byte
      return @source.getbyte || raise(EOFError, 'end of file reached') unless @text

      @text.getbyte((@position += 1) - 1) || too_short
    end

    def raw(count)
      too_short if count < 0
      text = @text ? @text.byteslice((@position += count) - count, count) : @source.read(count)
      text && text.bytesize == count ? text.b : too_short
    end

    def long
      first = byte
      first -= 256 if first > 127
      return first > 0 ? first - 5 : first + 5 if first.abs > 4

      number = (0...first.abs).sum { |index| byte << (8 * index) }
      first < 0 ? number - (1 << (-8 * first)) : number
    end

    def bytes = raw(long)

    def symbol
      case letter = byte.chr
      when ':' then new_symbol(false)
      when ';' then @symbols[long] or raise ArgumentError, 'bad symbol'
      when 'I'
        byte.chr == ':' ? new_symbol(true) : raise(ArgumentError, 'dump format error (symlink with encoding)')
      else raise ArgumentError, "dump format error for symbol(0x#{letter.ord.to_s(16)})"
      end
    end

    def new_symbol(has_extras)
      index = @symbols.push(nil).size - 1
      name = bytes
      apply(name, fields) if has_extras
      @symbols[index] = name.to_sym
    end

    def fields
      pairs = {}
      long.times { pairs[symbol] = value }
      pairs
    end

    def apply(object, pairs)
      pairs.each do |name, field|
        case name
        when :E then object.force_encoding(field ? Encoding::UTF_8 : Encoding::US_ASCII)
        when :encoding then object.force_encoding(field)
        when :K then Primitive.mark_as_keywords(object)
        else Primitive.variable_set(object, name, field) if name.start_with?('@')
        end
      end
      object
    end

    def module_named(name, kind = Module)
      found = name.to_s.dup.force_encoding(Encoding::UTF_8).split('::').inject(Object) do |outer, part|
        exists = Module === outer && part.match?(/\A[[:upper:]]/) && outer.const_defined?(part, false)
        next outer.const_get(part, false) if exists

        raise ArgumentError, "undefined class/module #{name}"
      end
      kind === found ? found : raise(ArgumentError, "#{name} does not refer to #{kind.name.downcase}")
    end

    def remember(object) = (@objects << object).last

    # For an object that cannot be made until its parts are read.
    def remember_later
      index = @objects.push(nil).size - 1
      @objects[index] = yield
    end

    def value
      letter = byte.chr
      return @symbols[long] || raise(ArgumentError, 'bad symbol') if letter == ';'

      object = read(letter, false, [], [])
      object = frozen(object) if @freeze && letter != '@' && !(Module === object)
      @visit ? @visit.call(object) : object
    end

    def frozen(object)
      is_bare_string = Primitive.class_of(object) == String && object.instance_variables.empty?
      is_bare_string ? -object : Kernel.instance_method(:freeze).bind_call(object)
    end

    # `classes` and `mixins` come from the prefixes that were read on the way here.
    def read(letter, has_extras, classes, mixins)
      object = case letter
               when 'I' then return read(byte.chr, true, classes, mixins)
               when 'e'
                 mixins.unshift(module_named(symbol))
                 return read(byte.chr, has_extras, classes, mixins)
               when 'C'
                 classes.push(module_named(symbol, Class))
                 return read(byte.chr, has_extras, classes, mixins)
               when ':' then return new_symbol(has_extras)
               when '/' then return extended(regexp(has_extras, classes.first || Regexp), mixins)
               when 'u' then return extended(custom(has_extras), mixins)
               else simple(letter) { compound(letter, classes, mixins) }
               end
      has_extras ? apply(object, fields) : object
    end

    def extended(object, mixins) = mixins.each { |mixin| object.extend(mixin) } && object

    def simple(letter)
      case letter
      when '0' then nil
      when 'T' then true
      when 'F' then false
      when 'i' then long
      when '@' then @objects.fetch(long) { raise ArgumentError, 'dump format error (unlinked)' }
      when 'f' then remember(SPECIAL_FLOATS.fetch(bytes, &:to_f))
      when 'l' then remember((byte.chr == '-' ? -1 : 1) * raw(long * 2).reverse.unpack1('H*').to_i(16))
      when 'c' then remember(module_named(bytes, Class))
      when 'm', 'M' then remember(module_named(bytes))
      else yield
      end
    end

    def blank(kind, base, mixins)
      raise ArgumentError, 'dump format error (user class)' unless kind <= base

      remember(extended(Primitive.allocate(kind), mixins))
    end

    def compound(letter, classes, mixins)
      case letter
      when '"' then blank(classes.first || String, String, mixins).replace(bytes)
      when '[' then blank(classes.first || Array, Array, mixins).tap { |array| long.times { array.__push(value) } }
      when '{', '}'
        table = blank(classes.first || Hash, Hash, mixins)
        table.compare_by_identity if classes.last == Hash
        long.times { table.store(value, value) }
        table.default = value if letter == '}'
        table
      when 'S' then record(blank(module_named(symbol, Class), BasicObject, mixins))
      when 'U' then marshalled(module_named(symbol, Class), mixins)
      when 'o' then plain(blank(module_named(symbol, Class), BasicObject, mixins))
      else raise ArgumentError, "dump format error(0x#{letter.ord.to_s(16)})"
      end
    end

    def record(object)
      raise TypeError, "class #{Primitive.class_of(object)} not a struct" unless Struct === object || Data === object

      pairs = fields
      raise TypeError, "struct #{object.class} not compatible (its members differ)" unless pairs.keys == object.members

      pairs.each_value.with_index { |field, index| Primitive.hidden_set(object, :"m#{index}", field) }
      Data === object ? object.freeze : object
    end

    def marshalled(kind, mixins)
      return remember_later { Rational(*value) } if kind == Rational
      return remember_later { Complex(*value) } if kind == Complex

      object = blank(kind, BasicObject, mixins)
      unless object.respond_to?(:marshal_load, true)
        raise TypeError, "instance of #{kind} needs to have method 'marshal_load'"
      end

      object.__send__(:marshal_load, value)
      object
    end

    def plain(object)
      raise ArgumentError, 'dump format error' unless Primitive.plain?(object)

      pairs = fields
      object.replace(pairs.delete(:@hash).keys) if Set === object
      apply(object, pairs)
      case object
      when Range
        Primitive.initialize_range(object, *pairs.values_at(:begin, :end, :excl))
        object.freeze if object.instance_of?(Range)
      when Exception
        Primitive.hidden_set(object, :message, pairs[:mesg])
        Primitive.hidden_set(object, :cause, pairs[:cause])
        object.set_backtrace(pairs[:bt])
      end
      object
    end

    def regexp(has_extras, kind)
      remember_later do
        source, options = bytes, byte
        pairs = has_extras ? fields : {}
        object = Primitive.allocate(kind)
        Regexp.instance_method(:initialize).bind_call(object, apply(source, pairs.slice(:E, :encoding)), options)
        apply(object, pairs.except(:E, :encoding))
      end
    end

    def custom(has_extras)
      kind = module_named(symbol, Class)
      text = bytes
      pairs = has_extras ? fields : {}
      return remember(apply(time(kind, text, pairs), pairs)) if kind <= Time
      raise TypeError, "class #{kind} needs to have method '_load'" unless kind.respond_to?(:_load, true)

      remember(kind.__send__(:_load, apply(text, pairs)))
    end

    def time(kind, text, pairs)
      date, clock = text.unpack('VV')
      micros = (clock & 0xfffff) + Rational(pairs[:nano_num] || 0, 1000 * (pairs[:nano_den] || 1))
      day = [(date >> 14 & 0xffff) + 1900, (date >> 10 & 15) + 1, date >> 5 & 31]
      time = kind.utc(*day, date & 31, clock >> 26, clock >> 20 & 63, micros)
      return time if date[30] == 1

      time.localtime.utc_offset == (pairs[:offset] || time.utc_offset) ? time : time.localtime(pairs[:offset])
    end
  end
  private_constant :Writer, :Reader

  def dump(object, target = (no_target = true), depth = -1)
    target, depth, no_target = nil, target, true if Integer === target
    raise TypeError, 'instance of IO needed' unless no_target || target.respond_to?(:write)

    writer = Writer.new(Primitive.to_index(depth || -1))
    writer.value(object)
    return writer.out if no_target

    target.binmode if target.respond_to?(:binmode)
    target.write(writer.out)
    target
  end
  module_function :dump

  class << self
    def load(source, visit = nil, freeze: false) = Reader.new(source, visit, freeze).value
    alias restore load
  end
end
