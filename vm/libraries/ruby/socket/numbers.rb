# Socket's errors, and the translation between its numbers and their names.

class SocketError < StandardError; end

class Socket
  class ResolutionError < SocketError
    def error_code = @error_code
  end

  class << self
    def __family(name) = __number(name, 'unknown socket domain', 'AF_', 'PF_')
    def __type(name) = __number(name, 'unknown socket type', 'SOCK_')
    def __ip?(family) = family == AF_INET || family == AF_INET6

    def __level(family, name)
      __number(name, 'unknown protocol level', 'SOL_', 'IPPROTO_', only: (SOL_SOCKET unless __ip?(family)))
    end

    # The prefix of the options or, with `socket` as 'SCM_', of the control messages at a level.
    def __prefix(family, level, socket = 'SO_')
      return socket if level == SOL_SOCKET

      if __ip?(family)
        { IPPROTO_IP => 'IP_', IPPROTO_IPV6 => 'IPV6_', IPPROTO_TCP => 'TCP_', IPPROTO_UDP => 'UDP_' }[level]
      end
    end

    def __option(family, level, name, socket = 'SO_')
      prefix = __prefix(family, level, socket)
      prefix ? __number(name, "unknown #{prefix.chop} level option name", prefix) : Primitive.library_integer(name)
    end

    # A number, given as itself or by a constant's name, from which one of `prefixes` may be left out.
    def __number(name, problem, *prefixes, only: nil)
      return name if Integer === name

      text = Symbol === name ? name.name : String.try_convert(name)
      return Primitive.library_integer(name) unless text

      full = prefixes.map { |prefix| text.start_with?(prefix) ? text : prefix + text }
      known = full.find { |candidate| candidate.match?(/\A\w+\z/) && Constants.const_defined?(candidate, false) }
      number = known && Constants.const_get(known)
      number && (only.nil? || number == only) ? number : raise(SocketError, "#{problem}: #{text}")
    end

    # The name of a number, less its prefix.
    def __name(prefix, number)
      names = Constants.constants.select { |name| name.start_with?(prefix) && Constants.const_get(name) == number }
      names.reject { |name| name.match?(
        /_(LOCAL|DEFAULT_|PMTUDISC_|HOPOPTS\z|SECURITY_)/) }.first&.name&.delete_prefix(prefix)
    end

    # The family, the level and the option or type, as `inspect` shows them.
    def __describe(family, level, name, socket)
      prefix = __prefix(family, level, socket)
      level_name = level == SOL_SOCKET ? 'SOCKET' : (__name('IPPROTO_', level) if __ip?(family))
      [__name('AF_', family) || "family:#{family}", level_name || "level:#{level}",
       (prefix && __name(prefix, name)) || "#{socket == 'SO_' ? 'optname' : 'cmsg_type'}:#{name}"]
    end
  end
end
