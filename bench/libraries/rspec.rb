# Defines and runs a suite with nested groups, hooks, matchers and doubles.
require 'harness'
require 'gems'
require 'rspec/core'
require 'stringio'

bench(200) do
  RSpec.clear_examples
  20.times do |n|
    RSpec.describe("basket #{n}") do
      let(:items) { words(n, 6).split }
      subject(:basket) { { items:, total: n } }
      before { @log = [] }

      2.times do |round|
        context "in round #{round}" do
          it('has items') { expect(items).to all(be_a(String)).and include(items.last) }
          it { is_expected.to match(items: an_instance_of(Array), total: be >= 0) }
          it('notes changes') { expect { @log << n }.to change { @log.size }.by(1) }
          it('refuses nonsense') { expect { basket.fetch(:none) }.to raise_error(KeyError, /none/) }
          it 'asks the till' do
            till = double('till', open?: true)
            expect(till).to receive(:charge).with(n).and_return(:paid)
            expect(till.open? && till.charge(n)).to eq(:paid)
          end
        end
      end
    end
  end
  output = StringIO.new
  RSpec::Core::Runner.run([], output, output) == 0 ? RSpec.world.example_count : output.string
end
