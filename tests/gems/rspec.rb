# RSpec's matchers, doubles and reports, failures included.
require 'rspec/core'
require 'stringio'

RSpec.describe Array do
  subject(:list) { [3, 1, 2] }

  shared_examples('a collection') { it { is_expected.to respond_to(:each).and include(1) } }
  it_behaves_like 'a collection'

  it('sorts') { expect { list.sort! }.to change { list.first }.from(3).to(1) }
  it('raises') { expect { list.fetch(9) }.to raise_error(IndexError, /outside of array/) }
  it('prints') { expect { print list }.to output('[3, 1, 2]').to_stdout }
  it('waits') { pending('later') && raise('not yet') }

  it 'has doubles' do
    file = instance_double(File, read: 'text')
    allow(Time).to receive(:now).and_return(1, 2)
    expect(file).to receive(:close).once
    expect([file.read, Time.now, Time.now, file.close]).to match([/ex/, 1, be > 1, nil])
  end

  it 'shows a failing expression whole' do
    expect({ name: 'a', sizes: list }).to eq(
      name: 'b',
      sizes: [1]
    )
  end
end

report = StringIO.new
status = RSpec::Core::Runner.run(%w[--format documentation --no-color], $stderr, report)
puts report.string.lines.grep_v(/^Finished in|^\s+# /), status
