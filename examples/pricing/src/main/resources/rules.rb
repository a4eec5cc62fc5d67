# The discounts on an order. The best one that applies is taken.
class Rules
  include Java::pricing.Checkout::Pricing

  def total_cents(order)
    gross = order.quantity * order.unit_cents
    gross - (gross * percent_off(order) / 100)
  end

  private

  def percent_off(order)
    case order
    in { quantity: 100.. } then 15
    in { customer: /@university\.example\z/ } then 10
    in { quantity: 10.. } then 5
    else 0
    end
  end
end

Rules.new
