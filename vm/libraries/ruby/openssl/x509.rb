# Certificates, their names and stores, and private keys: read for TLS to use, but not made.

module OpenSSL
  # The contents of the PEM blocks whose label matches.
  def self.__from_pem(text, label)
    text.b.scan(/^-----BEGIN ([A-Z ]+)-----\r?\n(.*?)^-----END/m).filter_map do |found, body|
      body.unpack1('m') if label.match?(found)
    end
  end

  def self.__to_pem(der, label) = "-----BEGIN #{label}-----\n#{[der].pack('m48')}-----END #{label}-----\n"

  module ASN1
    UTF8STRING = 12
    PRINTABLESTRING = 19
    IA5STRING = 22
  end

  module PKey
    class PKeyError < OpenSSLError; end

    def self.read(source, _password = nil) = PKey.new(source)

    class PKey
      def self.generate(*) = raise(NotImplementedError, "Jacinth's openssl reads keys for TLS, and does not make them")

      def initialize(source = nil, _password = nil)
        PKey.generate if source.nil? || Integer === source
        text = source.respond_to?(:read) ? source.read : source
        raise PKeyError, "Jacinth's openssl does not read encrypted keys" if text.b.include?('ENCRYPTED')

        @label = text.b[/-----BEGIN ([A-Z ]*PRIVATE KEY)-----/, 1] || 'PRIVATE KEY'
        @der = OpenSSL.__from_pem(text, /PRIVATE KEY/).first || (text.b if text.getbyte(0) == 0x30)
        raise PKeyError, 'Could not parse PKey: no private key' unless @der
      end

      def private? = true
      def to_der = @der.dup
      def to_pem = OpenSSL.__to_pem(@der, @label)
      def inspect = "#<#{self.class}>"

      %i[sign verify public_key public_encrypt private_decrypt derive].each do |name|
        define_method(name) do |*|
          raise NotImplementedError, "Jacinth's openssl uses keys only for TLS, and has no PKey##{name}"
        end
      end
    end

    %i[RSA DSA EC DH].each do |name|
      const_set(name, Class.new(PKey))
      const_set(:"#{name}Error", PKeyError)
    end
  end

  module X509
    class CertificateError < OpenSSLError; end
    class NameError < OpenSSLError; end
    class StoreError < OpenSSLError; end

    DEFAULT_CERT_FILE = '/etc/ssl/certs/ca-certificates.crt'
    DEFAULT_CERT_DIR = '/etc/ssl/certs'
    DEFAULT_CERT_FILE_ENV = 'SSL_CERT_FILE'
    DEFAULT_CERT_DIR_ENV = 'SSL_CERT_DIR'
    V_OK = 0
    PROBLEMS = {
      CERT_SIGNATURE_FAILURE: [7, 'certificate signature failure'],
        CERT_NOT_YET_VALID: [9, 'certificate is not yet valid'],
      CERT_HAS_EXPIRED: [10, 'certificate has expired'], DEPTH_ZERO_SELF_SIGNED_CERT: [18, 'self-signed certificate'],
      SELF_SIGNED_CERT_IN_CHAIN: [19, 'self-signed certificate in certificate chain'],
      UNABLE_TO_GET_ISSUER_CERT_LOCALLY: [20, 'unable to get local issuer certificate'],
      UNABLE_TO_VERIFY_LEAF_SIGNATURE: [21, 'unable to verify the first certificate'],
      INVALID_PURPOSE: [26, 'unsuitable certificate purpose'], CERT_UNTRUSTED: [27, 'certificate not trusted'],
      CERT_REJECTED: [28, 'certificate rejected'], HOSTNAME_MISMATCH: [62, 'hostname mismatch'],
      INVALID_CA: [79, 'invalid CA certificate']
    }.to_h { |name, (code, words)| [const_set(:"V_ERR_#{name}", code), words] }.freeze
    private_constant :PROBLEMS

    class Name
      include Comparable

      RFC2253 = 1
      FIELDS = {
        '2.5.4.3' => 'CN', '2.5.4.4' => 'SN', '2.5.4.5' => 'serialNumber', '2.5.4.6' => 'C', '2.5.4.7' => 'L',
        '2.5.4.8' => 'ST', '2.5.4.9' => 'street', '2.5.4.10' => 'O', '2.5.4.11' => 'OU', '2.5.4.42' => 'GN',
        '0.9.2342.19200300.100.1.1' => 'UID',
          '0.9.2342.19200300.100.1.25' => 'DC', '1.2.840.113549.1.9.1' => 'emailAddress'
      }.freeze
      TYPES = { 'C' => ASN1::PRINTABLESTRING, 'DC' => ASN1::IA5STRING, 'emailAddress' => ASN1::IA5STRING }.freeze
      private_constant :FIELDS, :TYPES

      def self.parse(text)
        new((text.start_with?('/') ? text[1..].split('/') : text.split(',')).map { |part| part.strip.split('=', 2) })
      end

      def initialize(parts = [])
        @parts = []
        parts.each { |part| add_entry(part[0], part[1], part[2]) }
      end

      def add_entry(field, text, type = nil)
        text = Primitive.library_string(text)
        field = FIELDS.fetch(field, field)
        raise NameError, "invalid field name: #{field}" unless FIELDS.value?(field) || field.match?(/\A[\d.]+\z/)

        @parts << [field, text, type || TYPES.fetch(field, ASN1::UTF8STRING)]
        self
      end

      def to_a = @parts.map(&:dup)
      def to_s(format = nil) = format ? to_utf8 : @parts.map { |field, text| "/#{field}=#{text}" }.join

      def to_utf8
        @parts.reverse.map { |field, text| "#{field}=#{text.b.gsub(/[,+"\\<>;]/) { "\\#{it}" }}" }.join(
          ',').force_encoding('UTF-8')
      end

      def <=>(other) = (to_s <=> other.to_s if Name === other)
      def hash = to_s.hash
      alias eql? ==
      def inspect = "#<#{self.class} #{to_utf8}>"
    end

    class Certificate
      def self.load(text)
        OpenSSL.__from_pem(text, /CERTIFICATE\z/).then { |all| all.empty? ? [text] : all }.map { |der| new(der) }
      end

      def self.load_file(path) = load(File.binread(path))

      def initialize(source = nil)
        raise NotImplementedError, "Jacinth's openssl reads certificates, and does not make them" unless source

        text = (source.respond_to?(:read) ? source.read : source).b
        @der = (OpenSSL.__from_pem(text, /CERTIFICATE\z/).first unless text.getbyte(0) == 0x30) || text
        @version, @serial, @subject, @issuer, @first, @last, @hosts = Primitive.x509_fields(@der)
      end

      def version = @version
      def serial = @serial.unpack1('H*').hex
      def subject = Name.new(@subject)
      def issuer = Name.new(@issuer)
      def not_before = Time.at(@first).utc
      def not_after = Time.at(@last).utc
      def to_der = @der.dup
      def to_pem = OpenSSL.__to_pem(@der, 'CERTIFICATE')
      alias to_s to_pem

      def to_text
        "Certificate:\n    Issuer: #{issuer}\n    Validity: #{not_before} to #{not_after}\n    Subject: #{subject}\n"
      end

      def ==(other) = Certificate === other && @der == other.to_der

      def inspect
        "#<#{self.class}: subject=#{subject.inspect}, issuer=#{issuer.inspect}, not_after=#{not_after.inspect}>"
      end

      # The common name counts only where there is no DNS name.
      def __names?(host)
        Primitive.x509_names_host(@der, host) ||
          (@hosts.empty? && subject.to_a.any? { |field, text| field == 'CN' && text.casecmp?(host.b) })
      end
    end

    class Store
      def initialize
        @roots = []
      end

      def add_cert(certificate) = tap { @roots << certificate.to_der }
      def set_default_paths = @uses_system = true
      def add_path(folder) = tap { Dir.glob('*.[0-9]', base: folder) { |name| add_file(File.join(folder, name)) } }

      def add_file(path)
        found = OpenSSL.__from_pem(File.binread(path), /CERTIFICATE\z/)
        found.empty? ? raise(StoreError, "no certificate found in #{path}") : tap { @roots.concat(found) }
      rescue SystemCallError => e
        raise StoreError, e.message
      end

      def verify(certificate, chain = nil)
        @outcome = StoreContext.new(self, certificate, chain)
        @outcome.verify
      end

      def error = @outcome&.error
      def error_string = @outcome&.error_string
      def __roots = @uses_system ? @roots + Store.__system_roots : @roots
      def self.__system_roots = @system_roots ||= Primitive.x509_system_roots
    end

    class StoreContext
      def initialize(store, certificate, chain = nil)
        @store = store
        @chain = [certificate, *chain]
        @error = V_OK
      end

      def chain = @chain.dup
      def current_cert = @chain.first
      def error = @error
      def error_depth = 0
      def error_string = PROBLEMS.fetch(@error, 'ok')
      def verify = __verify(true, nil)

      def error=(code)
        @error = code
      end

      def __verify(is_server, host)
        @error = Primitive.x509_verify(@chain.map(&:to_der), @store.__roots, is_server)
        if @error == V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY && @chain.last.subject == @chain.last.issuer
          @error = @chain.size == 1 ? V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT : V_ERR_SELF_SIGNED_CERT_IN_CHAIN
        end
        @error = V_ERR_HOSTNAME_MISMATCH if @error == V_OK && host && !current_cert.__names?(host)
        @error == V_OK
      end
    end
  end
end
