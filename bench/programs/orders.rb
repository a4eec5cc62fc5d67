# Stresses control flow: exceptions with retry and ensure, catch and throw, observers and a state machine.
require 'harness'

class Declined < StandardError
  attr_reader :order

  def initialize(order) = (@order = order; super("order #{order} was declined"))
end

class Checkout
  STEPS = { cart: :address, address: :payment, payment: :done }.freeze

  def initialize = (@listeners = Hash.new { |all, event| all[event] = [] }; @lock = Mutex.new)
  def on(event, &listener) = @listeners[event] << listener
  def emit(event, *details, **options) = @listeners[event].each { |listener| listener.call(*details, **options) }

  def process(order)
    state = :cart
    attempts = 0
    catch(:abandoned) do
      until state == :done
        throw :abandoned, :abandoned if state == :address && order % 11 == 0
        begin
          raise Declined, order if state == :payment && (order + attempts) % 3 == 0
        rescue Declined => e
          emit(:declined, e.order, reason: e.message)
          retry if (attempts += 1) < 3
        ensure
          @lock.synchronize { emit(:step, order, state:) }
        end
        state = STEPS.fetch(state)
      end
      state
    end
  end
end

bench(312482) do
  seen = 0
  checkout = Checkout.new
  checkout.on(:step) { |order, state:| seen += state.size + order % 2 }
  checkout.on(:declined) { |_, reason:| seen += reason.size }
  (1..12_000).map { checkout.process(it) }.count(:done) + seen
end
