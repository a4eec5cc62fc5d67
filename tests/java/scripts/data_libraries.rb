require_relative '../../ruby/helper'

java_import com.fasterxml.jackson.databind.ObjectMapper, com.fasterxml.jackson.databind.SerializationFeature

class MoneySerializer < com.fasterxml.jackson.databind.JsonSerializer
  def serialize(amount, generator, _provider) = generator.write_string("$#{amount.to_plain_string}")
end

class Parcel
  attr_reader :grams

  java_signature '@com.fasterxml.jackson.annotation.JsonProperty("weight") int getGrams()'
  def getGrams = @grams

  java_signature '@com.fasterxml.jackson.annotation.JsonProperty("weight") void setGrams(int)'
  def setGrams(grams) = @grams = grams
end

test 'Jackson writes Ruby collections, with a Ruby serializer' do
  serializers = com.fasterxml.jackson.databind.module.SimpleModule.new.add_serializer(java.math.BigDecimal.java_class, MoneySerializer.new)
  mapper = ObjectMapper.new.register_module(serializers).enable(SerializationFeature::ORDER_MAP_ENTRIES_BY_KEYS)
  order = { 'total' => java.math.BigDecimal.new('9.50'), 'lines' => [{ 'n' => 2**40 }, nil, 1.5, true] }
  assert_equal '{"lines":[{"n":1099511627776},null,1.5,true],"total":"$9.50"}', mapper.write_value_as_string(order)
end

test 'Jackson reads trees, maps and annotated Ruby classes' do
  mapper = ObjectMapper.new
  tree = mapper.read_tree('{"a": [1, 2], "b": {"c": "é"}}')
  assert_equal [[1, 2], 'é', %w[a b]], [tree.get('a').map(&:as_int), tree.at('/b/c').text_value, tree.field_names.to_a]
  assert_equal({ 'a' => 1 }, mapper.read_value('{"a": 1}'.to_java_bytes, java.util.Map.java_class).to_h)
  parcel = mapper.read_value('{"weight": 250}', Parcel.become_java!)
  assert_equal [250, '{"weight":250}'], [parcel.grams, mapper.write_value_as_string(parcel)]
  assert_equal 1, assert_raises(com.fasterxml.jackson.core.JsonProcessingException) { mapper.read_tree('{') }.location.line_nr
end

test 'JDBC on H2: batches, types, transactions and errors' do
  db = java.sql.DriverManager.get_connection('jdbc:h2:mem:')
  db.create_statement.execute('CREATE TABLE stock (id INT PRIMARY KEY, name VARCHAR, price DECIMAL(8, 2), seen TIMESTAMP, image VARBINARY)')
  db.auto_commit = false
  insert = db.prepare_statement('INSERT INTO stock VALUES (?, ?, ?, ?, ?)')
  [[1, "o'brien", 1.5, Time.at(86_400), "\0\xff".to_java_bytes], [2, nil, 2, nil, nil]].each do |row|
    row.each.with_index(1) { |value, column| insert.set_object(column, value) }
    insert.add_batch
  end
  assert_equal [1, 1], insert.execute_batch.to_a
  db.commit
  rows = db.create_statement.execute_query('SELECT * FROM stock ORDER BY id').tap(&:next)
  assert_equal ["o'brien", '1.50', 86_400_000], [rows.get_string('name'), rows.get_big_decimal(3).to_s, rows.get_timestamp(4).time]
  assert_equal ["\0\xff".b, 5], [String.from_java_bytes(rows.get_bytes(5)), rows.meta_data.column_count]
  assert_equal '23505', assert_raises(java.sql.SQLException) { insert.execute }.sql_state
ensure
  db&.close
end

test 'jsoup selects, edits and visits' do
  page = org.jsoup.Jsoup.parse('<ul><li class=a><a href="/x">One</a><li>Two &amp; more</ul>', 'http://localhost/')
  assert_equal [['One', 'Two & more'], 'http://localhost/x'], [page.select('li').map(&:text), page.select_first('a').abs_url('href')]
  page.select('li').remove_class('a').last.append_element('b').text('<new>')
  names = []
  page.body.traverse { |node, depth| names << [node.node_name, depth] if node.is_a?(org.jsoup.nodes.Element) }
  assert_equal [['body', 0], ['ul', 1], ['li', 2], ['a', 3], ['li', 2], ['b', 3]], names
  assert_equal '&lt;new&gt;', page.select('b').html
end

test 'Commons CSV reads from and writes to Ruby streams' do
  format = org.apache.commons.csv.CSVFormat::DEFAULT.builder.set_header('name', 'age').build
  out = java.io.StringWriter.new
  org.apache.commons.csv.CSVPrinter.new(out, format).tap { |printer| printer.print_record(['a,b', 3]) }.print_record('c', nil)
  assert_equal "name,age\r\n\"a,b\",3\r\nc,\r\n", out.to_s
  records = format.parse(java.io.InputStreamReader.new(StringIO.new("x,1\n").to_input_stream))
  assert_equal [{ 'name' => 'x', 'age' => '1' }], records.map { |record| record.to_map.to_h }
end

class ShortWords < org.apache.lucene.analysis.FilteringTokenFilter
  def initialize(input)
    super
    @term = add_attribute(org.apache.lucene.analysis.tokenattributes.CharTermAttribute.java_class)
  end

  def accept = @term.length > 2
end

class PlainAnalyzer < org.apache.lucene.analysis.Analyzer
  def createComponents(_field)
    source = org.apache.lucene.analysis.standard.StandardTokenizer.new
    TokenStreamComponents.new(source, ShortWords.new(org.apache.lucene.analysis.LowerCaseFilter.new(source)))
  end
end

test 'Lucene indexes with a Ruby analyzer' do
  java.util.logging.LogManager.log_manager.reset
  lucene = org.apache.lucene
  directory = lucene.store.ByteBuffersDirectory.new
  writer = lucene.index.IndexWriter.new(directory, lucene.index.IndexWriterConfig.new(PlainAnalyzer.new))
  ['An Apple a day', 'An orange'].each do |text|
    writer.add_document([lucene.document.TextField.new('text', text, lucene.document.Field::Store::YES)])
  end
  writer.close
  searcher = lucene.search.IndexSearcher.new(lucene.index.DirectoryReader.open(directory))
  hits = %w[apple an].map { |word| searcher.search(lucene.search.TermQuery.new(lucene.index.Term.new('text', word)), 5).scoreDocs }
  assert_equal [['An Apple a day'], []], hits.map { |found| found.map { |hit| searcher.stored_fields.document(hit.doc).get('text') } }
end

test 'FreeMarker renders a Ruby model' do
  freemarker = Java::freemarker.template
  model = { 'items' => [{ 'name' => 'fig', 'count' => 2 }], 'shout' => freemarker.TemplateMethodModelEx.impl { |_, values| values[0].to_s.upcase } }
  configuration = freemarker.Configuration.new(freemarker.Configuration::VERSION_2_3_32)
  out = java.io.StringWriter.new
  freemarker.Template.new('list', '<#list items as item>${shout(item.name)} x${item.count}</#list>', configuration).process(model, out)
  assert_equal 'FIG x2', out.to_s
end
