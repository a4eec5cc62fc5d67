//! The console, in a real terminal that util-linux's `script` provides.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

struct Terminal {
    child: Child,
    output: Receiver<Vec<u8>>,
}

impl Terminal {
    fn open(home: &Path) -> Terminal {
        let mut child = Command::new("script")
            .args(["-qec", "stty rows 40 cols 120; exec \"$JACINTH\"", "/dev/null"])
            .envs([("JACINTH", env!("CARGO_BIN_EXE_jacinth")), ("TERM", "xterm"), ("NO_COLOR", "1"), ("SHELL", "sh")])
            .envs([("HOME", home), ("XDG_CONFIG_HOME", home)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("script starts");
        let (mut screen, (sender, output)) = (child.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(len @ 1..) = screen.read(&mut bytes) {
                _ = sender.send(bytes[..len].to_vec());
            }
        });
        Terminal { child, output }
    }

    fn press(&mut self, keys: &str) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Types `keys`, and waits until `expected` is shown. It answers the console's questions about the cursor.
    #[track_caller]
    fn expect(&mut self, keys: &str, expected: &str) {
        self.press(keys);
        let mut shown = String::new();
        while !shown.contains(expected) {
            let Ok(bytes) = self.output.recv_timeout(Duration::from_secs(60)) else {
                panic!("expected {expected:?} in {shown:?}");
            };
            let text = String::from_utf8_lossy(&bytes);
            text.matches("\x1b[6n").for_each(|_| self.press("\x1b[1;2R"));
            shown += &text;
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn it_prompts_edits_completes_and_remembers() {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("console");
    std::fs::create_dir_all(&home).unwrap();
    let mut terminal = Terminal::open(&home);
    terminal.expect("", "irb(main):001>");
    terminal.expect("def twice(x)\rx * 2\rend\r", "irb(main):004>");
    terminal.expect("twice 21\r", "=> 42");
    terminal.expect("\x1b[A\r", "=> 42");
    terminal.expect("java.util.BitS", "java.util.BitSet");
    terminal.expect("\t.java_signatures(:flip)\r", "void flip(int, int)");
}
