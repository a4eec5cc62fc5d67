# The methods of Symbol that ask its name.

class Symbol
  def empty? = size == 0
  def end_with?(*suffixes) = name.end_with?(*suffixes)
  def match?(pattern, position = 0) = name.match?(pattern, position)
  def upcase(*options) = name.upcase(*options).to_sym
  def downcase(*options) = name.downcase(*options).to_sym
  def capitalize(*options) = name.capitalize(*options).to_sym
  def swapcase(*options) = name.swapcase(*options).to_sym
  def succ = name.succ.to_sym
  alias next succ
  def casecmp(other) = (name.casecmp(other.name) if Symbol === other)
  def casecmp?(other) = (name.casecmp?(other.name) if Symbol === other)
end
