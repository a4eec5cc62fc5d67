# Whatever a core method is given, the answer is a result or a Ruby exception: never a panic, an abort or a hang.
require_relative '../helper'
require 'date'
require 'stringio'

$VERBOSE = nil
SEED = Integer(ENV.fetch('SEED', 7))
# Under GC stress each allocation collects, so fewer calls fit the time.
ROUNDS = Integer(ENV.fetch('ROUNDS', GC.stress ? 1 : 12))
random = Random.new(SEED)

class Enough < Exception; end

# A panic in a native method surfaces as an exception that is not one of these.
def survive(label)
  $stderr.puts label.call if ENV['TRACE']
  yield
rescue Enough, StandardError, NotImplementedError, SystemStackError, NoMemoryError => e
  raise AssertionFailed, "#{label.call}: #{e.message}" if e.message.b.match?(/panick|internal error/i)
rescue Exception => e
  raise AssertionFailed, "#{label.call}: #{e.class}: #{e.message}"
end

Point = Struct.new(:x, :y)
Pair = Data.define(:left, :right)
RECEIVERS = [
  -> { +'hello wörld' }, -> { +"a\xff\xe3\x81" }, -> { +'' }, -> { 'é日'.encode('UTF-16LE') }, -> { 'a,b'.freeze },
  -> { "\x95\\x".dup.force_encoding('Shift_JIS') }, -> { :symbol }, -> { [3, 1, 2] }, -> { [] }, -> { [[1, 2], 'a', nil].freeze },
  -> { { a: 1, 'b' => [2] } }, -> { Set[1, 2] }, -> { 1..4 }, -> { 'a'..'c' }, -> { 7 }, -> { -3 }, -> { 2.5 },
  -> { Float::NAN }, -> { 2r / 3 }, -> { 1 + 2i }, -> { /(?<a>.)(?<b>x)?/ }, -> { /(.)(x)?/.match('é!') },
  -> { Time.utc(2001, 2, 3, 4, 5, 6.5) }, -> { DateTime.new(2001, 2, 3) }, -> { StringIO.new(+"one\ntwo é") },
  -> { Point.new(1, 2) }, -> { Pair.new(1, 2) }, -> { [1, 2].each }, -> { [1, 2].lazy }, -> { Random.new(1) },
  -> { Encoding::UTF_16 }, -> { Encoding::Converter.new('UTF-8', 'ISO-2022-JP') },
  *[Array, String, Hash, Integer, Regexp, Time, Date, Encoding, Marshal, Math].map { |owner| -> { owner } }
].freeze
SMALL = [
  -> {}, -> { true }, -> { 0 }, -> { 1 }, -> { -1 }, -> { 3 }, -> { -100 }, -> { 0.5 }, -> { Float::NAN }, -> { +'' },
  -> { +'a' }, -> { +"\xff" }, -> { 'é'.encode('UTF-32BE') }, -> { +'%s-\0\k<a>' }, -> { :a }, -> { [] }, -> { [1, [2]] },
  -> { { a: 1 } }, -> { 1..2 }, -> { -2..-9 }, -> { /(é)|/ }, -> { Object.new }, -> { BasicObject.new }, -> { 1r / 3 }
].freeze
HUGE = [2**40, -2**40, 2**62 - 1, -2**62, 2**63 - 1, -2**63, 2**64, 1e300, 2**62..2**63, -2**63..2**62].map { |size| -> { size } }.freeze
# With a huge count these do a huge amount of honest work.
LABORIOUS = %i[cycle upto downto step times sum each_entry product zip each_cons repeated_combination repeated_permutation
               values_at fetch_values concat + - | & ^ merge replace subtract new [] flat_map chain eager intersect?
               disjoint? intersection union difference round floor ceil truncate].freeze
LEFT_OUT = (Object.instance_methods + Class.instance_methods - %i[new dup clone inspect to_s hash == <=> eql?] +
            %i[timeout= default_external= default_internal= crypt]).freeze

test 'every method survives wrong arguments' do
  RECEIVERS.each do |make|
    (make.call.public_methods - LEFT_OUT).grep_v(/java|\A__/).sort.each do |name|
      pool = LABORIOUS.include?(name) ? SMALL : SMALL + HUGE
      ROUNDS.times do
        receiver = make.call
        arguments = Array.new(random.rand(4)) { pool.sample(random:).call }
        turns = 0
        block = proc do
          raise Enough if (turns += 1) > 20

          receiver.clear if turns == 2 && receiver.respond_to?(:clear)
          SMALL.sample(random:).call
        end
        label = -> { "#{make.call.inspect}.#{name}(#{arguments.map { Kernel === it ? it.inspect : '?' }.join(', ')})" }
        endless = %i[cycle step upto downto].include?(name)
        survive(label) { receiver.public_send(name, *arguments, &(block if endless || random.rand(2) == 0)) }
      end
    end
  end
end

test 'absurd sizes are refused at once' do
  assert_raises(ArgumentError) { 'x' * 2**40 }
  assert_raises(ArgumentError) { Array.new(2**40) }
  assert_raises(ArgumentError) { [1] * 2**40 }
  assert_raises(ArgumentError) { 'x'.ljust(2**40) }
  assert_raises(ArgumentError) { Marshal.load("\x04\b[\x04\xff\xff\xff\x3f") }
end

test 'parsers survive generated input' do
  spell = ->(parts) { Array.new(random.rand(1..7)) { parts.sample(random:) }.join }
  stored = Marshal.dump([1, 2**70, 1.5, 'é', :a, :a, { 1 => [nil] }, 1..2, /x/i, Point.new(1), Time.at(1.5), 2r, Set[1], KeyError.new])
  (40 * ROUNDS).times do
    damaged = stored.dup
    random.rand(1..3).times { damaged.setbyte(random.rand(2...damaged.size), random.rand(256)) }
    template = spell.call(%w[% % % d s f x c b e g a - + 0 # * 5 . 1$ <a> { } é : N z Y ^ _ E])
    directives = spell.call(%w[a A Z b H C s l q N w U m M u x X @ d * 0 3 ! > #])
    number = spell.call(%w[0 1 9 _ - + . e x b / i r @] + [' '])
    pattern = spell.call(%w[( ) [ ] ^ $ \\ * + ? { } , 1 a | (? (?< > = ! \\k \\u \\p \\x : - é #])
    date = spell.call(%w[2001 02 3 - / : . T Z + Feb am W ' th] + [' '])
    attempts = { damaged => -> { Marshal.load(damaged) }, directives => -> { [1, 'ab', 2.5].shuffle(random:).pack(directives) },
                 "#{directives} " => -> { stored.unpack(directives) }, template => -> { format(template, 1, 2.5, 'é') },
                 "#{template} " => -> { Time.at(0).strftime(template) + Date._strptime(date, template).to_s },
                 number => -> { [number.to_i(0), number.to_f, number.to_c, number.to_r, Float(number)] },
                 pattern => -> { Regexp.new(pattern).then { |regexp| ('aé1 ' * 30).gsub(regexp, '') } },
                 date => -> { DateTime.parse(date) } }
    attempts.each { |input, attempt| survive(-> { input.inspect }, &attempt) }
  end
end

unless GC.stress
  test 'deep nesting raises rather than overflowing the stack' do
    deep = -> { (1..200_000).inject([]) { |inner, level| level.odd? ? [inner] : { a: inner } } }
    one, other = deep.call, deep.call
    [-> { one.inspect }, -> { one.hash }, -> { one == other }, -> { one.eql?(other) }, -> { Marshal.dump(one) },
     -> { Marshal.load("\x04\b#{"[\x06" * 500_000}0") }].each { |action| assert_raises(SystemStackError, &action) }
    list = (1..200_000).inject([1]) { |inner, _| [inner] }
    [-> { list.flatten }, -> { list.join }, -> { File.join(list) }].each { |action| survive(-> { 'a deep list' }, &action) }
    survive(-> { 'a deep pattern' }) { Regexp.new('(' * 20_000 + ')' * 20_000) }
  end
end
