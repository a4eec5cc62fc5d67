# Loads a CSV file of sales into an in-memory H2 database, and sums it up with SQL. The first run fetches H2.
#
#   jacinth examples/sales_report.rb sales.csv        # with the columns region, item and amount
require 'csv'
require_jar 'com.h2database:h2:2.6.260'

path = ARGV.fetch(0) { abort "usage: #{$PROGRAM_NAME} FILE" }

java.sql.DriverManager.get_connection('jdbc:h2:mem:').use do |db|
  db.create_statement.execute('CREATE TABLE sales (region VARCHAR, item VARCHAR, amount DECIMAL(12, 2))')
  insert = db.prepare_statement('INSERT INTO sales VALUES (?, ?, ?)')
  CSV.foreach(path, headers: true, encoding: 'BOM|UTF-8') do |row|
    row.values_at('region', 'item', 'amount').each.with_index(1) { |value, column| insert.set_string(column, value) }
    insert.add_batch
  end
  insert.execute_batch

  rows = db.create_statement.execute_query('SELECT region, COUNT(*), SUM(amount) FROM sales GROUP BY region ORDER BY 3 DESC')
  puts format('%-12s %4d %10s', rows.get_string(1), rows.get_int(2), rows.get_big_decimal(3)) while rows.next
end
