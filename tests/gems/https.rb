# Net::HTTP over TLS, against a server on loopback whose certificates the `openssl` command makes.
require_relative '../ruby/helper'
require 'net/http'
require 'openssl'
require 'tmpdir'
require 'webrick/https'

FOLDER = Dir.mktmpdir
at_exit { FileUtils.rm_rf(FOLDER) }

def certify(name, *options)
  system('openssl', 'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', "/CN=#{name}",
         '-keyout', "#{name}.key", '-out', "#{name}.pem", *options, chdir: FOLDER, err: File::NULL, exception: true)
  [OpenSSL::X509::Certificate.new(File.read("#{FOLDER}/#{name}.pem")), OpenSSL::PKey.read(File.read("#{FOLDER}/#{name}.key"))]
end

def signed(name, *options) = certify(name, '-CA', 'root.pem', '-CAkey', 'root.key', '-addext', 'basicConstraints=CA:FALSE', *options)

def serve(certificate, key, **settings)
  server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: 0, Logger: WEBrick::Log.new($stderr, 0), AccessLog: [],
                                   SSLEnable: true, SSLCertificate: certificate, SSLPrivateKey: key, **settings)
  server.mount_proc('/') { |request, response| response.body = "#{request.client_cert&.subject}#{request.body}" }
  serving = Thread.new { server.start }
  Thread.pass until server.status == :Running
  yield server[:Port]
ensure
  server&.shutdown
  serving&.join
end

def echo(host, port, text = 'text', **settings)
  Net::HTTP.start(host, port, nil, use_ssl: true, **settings) { |http| http.post('/', text, 'Content-Type' => 'text/plain').body }
end

certify('root')
certify('stranger')
TRUSTED = { ca_file: "#{FOLDER}/root.pem" }.freeze
NAMED = signed('server', '-addext', 'subjectAltName=DNS:localhost')

serve(*NAMED) do |port|
  test 'a trusted server' do
    large = Random.new(1).bytes(1 << 20)
    assert echo('localhost', port, large, **TRUSTED) == large
    assert_equal 'text', echo('localhost', port, max_version: :TLS1_2, **TRUSTED)
  end

  test 'an unknown issuer is refused, unless the program says otherwise' do
    assert_raises(OpenSSL::SSL::SSLError, /unable to get local issuer/) { echo('localhost', port) }
    assert_raises(OpenSSL::SSL::SSLError, /verify failed/) { echo('localhost', port, ca_file: "#{FOLDER}/stranger.pem") }
    TCPSocket.open('127.0.0.1', port) do |socket|
      assert_raises(OpenSSL::SSL::SSLError, /verify failed/) { OpenSSL::SSL::SSLSocket.new(socket).connect }
    end
    assert_equal 'text', echo('localhost', port, verify_mode: OpenSSL::SSL::VERIFY_NONE)
    assert_equal 'text', echo('localhost', port, verify_callback: ->(_, store) { store.current_cert == NAMED.first })
  end

  test 'another name is refused' do
    assert_raises(OpenSSL::SSL::SSLError, /does not match/) { echo('127.0.0.1', port, **TRUSTED) }
  end
end

test 'a certificate for another host is refused' do
  serve(*signed('localhost', '-addext', 'subjectAltName=DNS:other.test')) do |port|
    assert_raises(OpenSSL::SSL::SSLError, /hostname mismatch/) { echo('localhost', port, **TRUSTED) }
  end
end

test 'a self-signed certificate counts only where it is trusted' do
  serve(*certify('localhost')) do |port|
    assert_raises(OpenSSL::SSL::SSLError, /self-signed/) { echo('localhost', port, **TRUSTED) }
    assert_equal 'text', echo('localhost', port, ca_file: "#{FOLDER}/localhost.pem")
  end
end

test "a client's certificate" do
  required = OpenSSL::SSL::VERIFY_PEER | OpenSSL::SSL::VERIFY_FAIL_IF_NO_PEER_CERT
  serve(*NAMED, SSLVerifyClient: required, SSLCACertificateFile: TRUSTED[:ca_file]) do |port|
    cert, key = signed('client')
    assert_equal '/CN=clienttext', echo('localhost', port, cert:, key:, **TRUSTED)
    assert (echo('localhost', port, **TRUSTED) rescue $!).is_a?(StandardError)
  end
end
