# Serves word counts with the JDK's HTTP server on the loopback interface, and feeds it with the JDK's HTTP client.
#
#   jacinth examples/word_service.rb
java_import com.sun.net.httpserver.HttpServer
java_import java.net.InetAddress, java.net.InetSocketAddress, java.net.URI
java_import java.net.http.HttpClient, java.net.http.HttpRequest, java.net.http.HttpResponse

def respond(exchange, text)
  bytes = text.to_java_bytes
  exchange.send_response_headers(200, bytes.length)
  exchange.response_body.use { |body| body.write(bytes) }
end

counts = java.util.concurrent.ConcurrentHashMap.new
pool = java.util.concurrent.Executors.new_fixed_thread_pool(4)
server = HttpServer.create(InetSocketAddress.new(InetAddress.get_by_name('127.0.0.1'), 0), 0)
server.executor = pool
server.create_context('/add') do |exchange|
  words = String.from_java_bytes(exchange.request_body.read_all_bytes, 'UTF-8').downcase.scan(/[[:alpha:]]+/)
  words.each { |word| counts.merge(word, 1) { |known, more| known + more } }
  respond(exchange, "#{words.size} words counted")
end
server.create_context('/top') do |exchange|
  respond(exchange, counts.min_by(3) { |word, count| [-count, word] }.map { |pair| pair.join(' ') }.join("\n"))
end
server.start

begin
  client = HttpClient.new_http_client
  request = ->(path) { HttpRequest.new_builder(URI.create("http://127.0.0.1:#{server.address.port}#{path}")) }
  text = HttpResponse::BodyHandlers.of_string
  replies = ['The cat and the hat.', 'The dog and the cat!'].map do |line|
    client.send_async(request.call('/add').POST(HttpRequest::BodyPublishers.of_string(line)).build, text)
  end
  replies.each { |reply| puts reply.join.body }
  puts client.send(request.call('/top').build, text).body
ensure
  server.stop(0)
  pool.shutdown
end
