# The settings of TLS connections.

module OpenSSL
  module SSL
    class SSLError < OpenSSLError; end

    class SSLErrorWaitReadable < SSLError
      include IO::WaitReadable
    end

    class SSLErrorWaitWritable < SSLError
      include IO::WaitWritable
    end

    {
      VERIFY_NONE: 0, VERIFY_PEER: 1, VERIFY_FAIL_IF_NO_PEER_CERT: 2, VERIFY_CLIENT_ONCE: 4,
      SSL2_VERSION: 2, SSL3_VERSION: 0x300, TLS1_VERSION: 0x301, TLS1_1_VERSION: 0x302, TLS1_2_VERSION: 0x303,
      TLS1_3_VERSION: 0x304, OP_ALL: 0x8000_0850, OP_DONT_INSERT_EMPTY_FRAGMENTS: 0x800, OP_NO_COMPRESSION: 0x2_0000,
      OP_IGNORE_UNEXPECTED_EOF: 0x80, OP_NO_TICKET: 0x4000, OP_CIPHER_SERVER_PREFERENCE: 0x40_0000, OP_NO_SSLv2: 0,
      OP_NO_SSLv3: 0x200_0000, OP_NO_TLSv1: 0x400_0000, OP_NO_TLSv1_1: 0x1000_0000, OP_NO_TLSv1_2: 0x800_0000,
      OP_NO_TLSv1_3: 0x2000_0000
    }.each { |name, number| const_set(name, number) }

    def self.verify_certificate_identity(certificate, host) = certificate.__names?(host)

    class SSLContext
      SESSION_CACHE_OFF = 0
      SESSION_CACHE_CLIENT = 1
      SESSION_CACHE_SERVER = 2
      SESSION_CACHE_BOTH = 3
      SESSION_CACHE_NO_INTERNAL_STORE = 0x200
      METHODS = %i[SSLv23 TLSv1_2].flat_map { |name| [name, :"#{name}_client", :"#{name}_server"] }.freeze
      DEFAULT_PARAMS = { verify_mode: VERIFY_PEER, verify_hostname: true, options: OP_NO_COMPRESSION }
      DEFAULT_CERT_STORE = X509::Store.new.tap(&:set_default_paths)

      attr_accessor :cert, :key, :extra_chain_cert, :ca_file, :ca_path, :cert_store, :verify_mode, :verify_hostname,
                    :verify_callback, :alpn_protocols, :options, :min_version, :max_version
      # These have no effect: the suites are rustls's, which are all strong, and sessions are not resumed.
      attr_accessor :ciphers, :ciphersuites, :verify_depth, :client_ca, :timeout, :session_id_context,
                    :session_cache_mode, :security_level, :servername_cb, :tmp_dh_callback, :renegotiation_cb,
                    :session_new_cb
      alias ssl_timeout timeout
      alias ssl_timeout= timeout=

      def initialize(version = nil)
        self.options = 0
        self.ssl_version = version if version
      end

      def ssl_version=(method)
        name = method.to_s.sub(/_(client|server)\z/, '')
        self.min_version = self.max_version = (name.sub('v', '').to_sym unless name == 'SSLv23')
      end

      def set_params(params = {})
        DEFAULT_PARAMS.merge(params).each { |name, value| public_send(:"#{name}=", value) }
      end

      def add_certificate(certificate, key, others = nil)
        self.cert = certificate
        self.key = key
        self.extra_chain_cert = others
        self
      end

      def setup = true

      def __store
        return cert_store || DEFAULT_CERT_STORE unless ca_file || ca_path

        store = X509::Store.new
        store.__roots.concat(cert_store.__roots) if cert_store
        store.add_file(ca_file) if ca_file
        ca_path ? store.add_path(ca_path) : store
      rescue X509::StoreError => e
        raise SSLError, "SSL_CTX_load_verify_file: #{e.message}"
      end

      # `host` is nil for a server.
      def __start(host)
        range = __version(min_version)..__version(max_version)
        versions = { TLS1_2_VERSION => OP_NO_TLSv1_2, TLS1_3_VERSION => OP_NO_TLSv1_3 }
                   .filter_map { |version, flag| version if range.cover?(version) && (options || 0).nobits?(flag) }
        raise SSLError, 'no protocols available: Jacinth speaks TLS 1.2 and 1.3' if versions.empty?

        Primitive.tls_start(host, chain: [*cert, *extra_chain_cert].map(&:to_der), key: key&.to_der, versions:,
                                  protocols: alpn_protocols || [], asks_client: verify_mode&.anybits?(VERIFY_PEER))
      end

      private

      def __version(version)
        return version&.nonzero? unless Symbol === version || String === version

        if SSL.const_defined?(name = "#{version.upcase}_VERSION")
          SSL.const_get(name)
        else
          raise(ArgumentError, "unrecognized version #{version.inspect}")
        end
      end
    end
  end
end
