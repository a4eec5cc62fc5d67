//! What Jacinth takes from the artifact. Anything there that belongs to another implementation is left out.

/// Default gems whose files lie in the artifact's `stdlib` folder, each with the names that are its own. A name stands
/// for `name.rb` and the folder `name`, or for one file if it has an extension.
pub const DEFAULT_GEMS: &[(&str, &str)] = &[
    ("bundler", "bundler"),
    ("delegate", "delegate"),
    ("did_you_mean", "did_you_mean"),
    ("digest", "digest.rb digest/sha2.rb digest/version.rb"),
    ("english", "English"),
    ("erb", "erb"),
    ("ffi", "ffi/"),
    ("fiddle", "fiddle"),
    ("fileutils", "fileutils"),
    ("find", "find"),
    ("forwardable", "forwardable"),
    ("io-console", "io/console/size.rb io/console/version.rb"),
    ("io-wait", ""),
    ("ipaddr", "ipaddr"),
    ("json", "json.rb json/add/ json/common.rb json/ext.rb json/ext/generator/ json/generic_object.rb json/version.rb"),
    ("net-http", "net/http net/https"),
    ("net-protocol", "net/protocol"),
    ("open-uri", "open-uri"),
    ("open3", "open3.rb open3/version.rb"),
    ("optparse", "optparse optionparser"),
    ("pp", "pp"),
    ("prettyprint", "prettyprint"),
    ("psych", "psych"),
    ("resolv", "resolv"),
    ("ruby2_keywords", "ruby2_keywords"),
    ("securerandom", "securerandom"),
    ("shellwords", "shellwords"),
    ("singleton", "singleton"),
    ("strscan", "strscan/strscan.rb"),
    ("tempfile", "tempfile"),
    ("time", "time"),
    ("timeout", "timeout"),
    ("tsort", "tsort"),
    ("un", "un"),
    ("uri", "uri"),
    ("weakref", "weakref"),
    ("yaml", "yaml"),
    ("date", ""),
    ("stringio", ""),
];

/// Gems that have a folder of their own in the artifact. Jacinth treats them as default gems too.
pub const BUNDLED_GEMS: &str = "abbrev base64 benchmark bigdecimal csv drb getoptlong irb logger matrix minitest \
    mutex_m net-ftp net-imap net-pop net-smtp observer ostruct power_assert prime pstore racc rake rdoc reline \
    resolv-replace rexml rinda rss test-unit";

/// Default gems of Ruby 4.0 that the artifact has no specification for, with their versions there and their names.
pub const UNSPECIFIED_GEMS: &[(&str, &str, &str)] = &[
    ("etc", "1.4.6", ""),
    ("fcntl", "1.3.0", ""),
    ("io-nonblock", "0.3.2", ""),
    ("openssl", "4.0.2", "openssl/buffering.rb"),
    ("pathname", "0.4.0", ""),
    ("readline", "0.0.4", ""),
    ("tmpdir", "0.3.1", "tmpdir"),
    ("zlib", "3.2.3", ""),
];

/// Parts of the library that are no gem.
pub const OTHERS: &str = "cgi expect random ripper rubygems set/subclass_compatible.rb unicode_normalize";

/// Paths under `lib` that the names above would bring in, and that are not wanted.
pub fn is_left_out(path: &str) -> bool {
    let is_for_another_system = path.starts_with("ffi/platform/") && !path.contains("-linux/");
    is_for_another_system || path.starts_with("rubygems/defaults/") || path.ends_with(".jrubydir")
}
