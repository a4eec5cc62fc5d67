# TLS over a socket.
#
# Invariant: once the peer's certificates are known, nothing is sent or delivered before they have been accepted.

module OpenSSL
  module SSL
    class SSLSocket
      include Buffering

      # The most that is taken to be written at a time.
      STEP = 65_536
      # A record's header ends in its length.
      HEADER = 5
      private_constant :STEP, :HEADER

      attr_accessor :hostname, :sync_close

      def self.open(host, port, local_host = nil, local_port = nil, context: nil)
        new(TCPSocket.new(host, port, local_host, local_port), context).tap { |socket| socket.sync_close = true }
      end

      def initialize(io, context = nil, sync_close: false)
        @io = io
        # Buffering reads this one.
        instance_variable_set(:@io, io)
        @context = context || SSLContext.new
        @record = ''.b
        @plain = ''.b
        @outgoing = ''.b
        self.sync_close = sync_close
        super()
      end

      def io = @io
      def to_io = @io.to_io
      def context = @context

      %i[
        addr peeraddr local_address remote_address setsockopt getsockopt fcntl fileno closed? do_not_reverse_lookup=
        close_on_exec= close_on_exec? wait wait_writable timeout timeout=
      ].each { |name| define_method(name) { |*arguments| to_io.public_send(name, *arguments) } }

      def wait_readable(...) = @plain.empty? ? to_io.wait_readable(...) : self

      def connect = __handshake(true, :wait)
      def accept = __handshake(false, :wait)
      def connect_nonblock(exception: true) = __handshake(true, exception)
      def accept_nonblock(exception: true) = __handshake(false, exception)

      def cert = @context.cert
      def peer_cert = peer_cert_chain&.first
      def peer_cert_chain = __fact(0)&.map { |der| X509::Certificate.new(der) }
      def ssl_version = __fact(1) == TLS1_2_VERSION ? +'TLSv1.2' : +'TLSv1.3'

      def cipher
        __fact(2)&.then do |suite|
          [suite.sub('TLS13', 'TLS'), ssl_version, *[suite.include?('AES_128') ? 128 : 256] * 2]
        end
      end

      def alpn_protocol = __fact(3)
      def verify_result = @verdict&.error || X509::V_OK
      def pending = @plain.bytesize
      def session_reused? = false

      def post_connection_check(host)
        raise SSLError, 'Peer verification enabled, but no certificate received.' unless peer_cert

        peer_cert.__names?(host) || raise(SSLError, "hostname \"#{host}\" does not match the server certificate")
      end

      def sysread(length, buffer = nil) = __read(length, buffer, :wait)
      def syswrite(text) = __write(text, :wait)

      def sysclose
        stop
        @io.close if sync_close
      end

      def close_write = stop

      private

      def sysread_nonblock(length, buffer = nil, exception: true) = __read(length, buffer, exception)
      def syswrite_nonblock(text, exception: true) = __write(text, exception)

      def stop
        return unless @established && !@stopped

        @stopped = true
        Primitive.tls_send(@session, '', true, @outgoing)
        __flush(false)
        nil
      rescue SystemCallError, IOError
        nil
      end

      def __fact(index) = @session && Primitive.tls_facts(@session)[index]

      # Waits and gives nil if `policy` is `:wait`; otherwise raises if it is true, or gives `need`.
      def __blocked(need, policy)
        return need unless policy
        unless policy == :wait
          raise (need == :wait_readable ? SSLErrorWaitReadable : SSLErrorWaitWritable), 'operation would block'
        end

        to_io.public_send(need, to_io.timeout) or raise IO::TimeoutError, 'Timed out while waiting for the peer!'
        nil
      end

      # Gives nil once all has been sent.
      def __flush(policy)
        until @outgoing.empty?
          sent = @io.write_nonblock(@outgoing, exception: false)
          next @outgoing.slice!(0, sent) if Integer === sent
          return sent if __blocked(sent, policy)
        end
      end

      # Gives nil once more has been received. Programs wait on the socket itself, so nothing past a record is read.
      def __receive(policy)
        wanted = (@record.bytesize < HEADER ? HEADER : HEADER + @record.unpack1('x3n')) - @record.bytesize
        while Symbol === (received = @io.read_nonblock(wanted, exception: false))
          return received if __blocked(received, policy)
        end
        unless received || (@established && @context.options&.anybits?(OP_IGNORE_UNEXPECTED_EOF))
          raise SSLError, 'unexpected eof while reading'
        end

        @ended = received.nil? || Primitive.tls_receive(@session, received, @plain)
        @record << received if received
        @record.clear if @record.bytesize >= HEADER && @record.bytesize == HEADER + @record.unpack1('x3n')
        nil
      end

      def __handshake(is_client, policy)
        @session ||= @context.__start((hostname || '0.0.0.0' if is_client))
        until @established
          finished = !Primitive.tls_handshaking(@session)
          @accepted ||= __judge(is_client) if finished || __fact(0)
          Primitive.tls_send(@session, '', false, @outgoing)
          raise SSLError, 'the peer closed the connection during the handshake' if @ended && !finished

          need = __flush(policy) || (__receive(policy) unless finished)
          return need if need

          @established = finished
        end
        self
      end

      # A client verifies unless it is told not to.
      def __judge(is_client)
        mode = @context.verify_mode || (is_client ? VERIFY_PEER : VERIFY_NONE)
        leaf, *others = peer_cert_chain
        return true if mode.nobits?(VERIFY_PEER) || (!leaf && !is_client && mode.nobits?(VERIFY_FAIL_IF_NO_PEER_CERT))
        raise SSLError, 'peer did not return a certificate' unless leaf

        @verdict = X509::StoreContext.new(@context.__store, leaf, others)
        verified = @verdict.__verify(is_client, (hostname if is_client && @context.verify_hostname != false))
        verified = @context.verify_callback.call(verified, @verdict) if @context.verify_callback
        verified || raise(SSLError, "SSL_#{is_client ? 'connect' : 'accept'} returned=1 errno=0 state=error: certificate verify failed (#{@verdict.error_string})")
      end

      def __established = @established || raise(SSLError, 'SSL session is not started yet')

      def __read(length, buffer, policy)
        __established
        while @plain.empty? && !@ended && length > 0
          __flush(false)
          need = __receive(policy) and return need
        end
        return policy ? raise(EOFError, 'end of file reached') : nil if @plain.empty? && length > 0

        text = @plain.slice!(0, length)
        buffer ? buffer.replace(text) : text
      end

      # Text counts as written only once it has all been sent. As with OpenSSL, a caller that was told to wait repeats it.
      def __write(text, policy)
        __established
        unless @unreported
          part = Primitive.library_string(text).byteslice(0, STEP)
          Primitive.tls_send(@session, part, false, @outgoing)
          @unreported = part.bytesize
        end
        __flush(policy) || @unreported.tap { @unreported = nil }
      end
    end

    class SSLServer
      attr_accessor :start_immediately

      def initialize(server, context)
        @server = server
        @context = context
        self.start_immediately = true
      end

      def to_io = @server

      %i[addr local_address listen shutdown setsockopt getsockopt fcntl fileno close closed?].each do |name|
        define_method(name) { |*arguments| @server.public_send(name, *arguments) }
      end

      def accept
        client, = @server.accept
        socket = SSLSocket.new(client, @context, sync_close: true)
        client.__prepare { socket.accept } if start_immediately
        socket
      end
    end
  end
end
