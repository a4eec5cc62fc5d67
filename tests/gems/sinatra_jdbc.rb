# A Sinatra application on WEBrick answers concurrent requests from an H2 database.
require_relative '../ruby/helper'
require 'java'
require '/usr/share/java/h2.jar'
require 'json'
require 'net/http'
require 'sinatra/base'
require 'webrick'

class Shop < Sinatra::Base
  def self.connect
    connection = java.sql.DriverManager.get_connection('jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1')
    yield connection
  ensure
    connection&.close
  end

  connect { |database| database.create_statement.execute('create table item (id int primary key, name varchar(40))') }

  put '/items/:id' do
    Shop.connect do |database|
      insertion = database.prepare_statement('insert into item values (?, ?)')
      insertion.set_int(1, Integer(params[:id]))
      insertion.set_string(2, JSON.parse(request.body.read)['name'])
      insertion.execute_update
    end
    201
  end

  get '/items/:id' do
    Shop.connect do |database|
      query = database.prepare_statement('select name from item where id = ?')
      query.set_int(1, Integer(params[:id]))
      rows = query.execute_query
      rows.next ? JSON.generate(name: rows.get_string('name')) : 404
    end
  end
end

server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: 0, Logger: WEBrick::Log.new($stderr, 2), AccessLog: [])
server.mount('/', Rack::Handler::WEBrick, Shop)
serving = Thread.new { server.start }

test 'each client reads what it wrote' do
  clients = Array.new(8) do |client|
    Thread.new do
      Net::HTTP.start('127.0.0.1', server[:Port], nil) do |http|
        Array.new(10) do |round|
          path = "/items/#{client * 10 + round}"
          [http.get(path).code, http.put(path, JSON.generate(name: "é'#{path}"), 'Content-Type' => 'application/json').code,
           JSON.parse(http.get(path).body)['name']]
        end
      end
    end
  end
  assert_equal Array.new(80) { |id| ['404', '201', "é'/items/#{id}"] }, clients.flat_map(&:value)
end

server.shutdown
serving.join
