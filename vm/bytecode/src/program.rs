//! A compiled file or `eval` string, and its stored form.
//!
//! The stored form exists only inside one build of Jacinth. Its bodies are decoded on first use, so that start-up pays
//! only for the core methods that a script calls.

use crate::{Body, Index, Name};
use std::cell::OnceCell;
use std::rc::Rc;

pub type ProgramRef = Rc<Program>;

#[derive(Debug)]
pub struct Program {
    pub path: Box<[u8]>,
    /// The name of the source's encoding.
    pub encoding: Box<str>,
    /// Part of Jacinth itself: backtraces show its methods as they show native ones.
    pub is_core: bool,
    /// Where the text after `__END__` starts.
    pub data_offset: Option<usize>,
    /// What the parser has to say, by line.
    pub warnings: Vec<(i32, String)>,
    bodies: Vec<Slot>,
}

#[derive(Debug)]
struct Slot {
    name: Name,
    stored: &'static [u8],
    body: OnceCell<Box<Body>>,
}

impl Program {
    /// The last of `bodies` is the outermost.
    pub fn new(path: &[u8], encoding: &str, is_core: bool, bodies: Vec<Body>) -> Program {
        let slot = |body: Body| Slot { name: body.name.clone(), stored: &[], body: Box::new(body).into() };
        Program {
            path: path.into(),
            encoding: encoding.into(),
            is_core,
            data_offset: None,
            warnings: Vec::new(),
            bodies: bodies.into_iter().map(slot).collect(),
        }
    }

    pub fn root(&self) -> Index {
        self.bodies.len() as Index - 1
    }

    pub fn body(&self, index: Index) -> &Body {
        let slot = &self.bodies[index as usize];
        slot.body.get_or_init(|| postcard::from_bytes(slot.stored).expect("this build stored the body"))
    }

    /// A body's name, without decoding it.
    pub fn name(&self, index: Index) -> &[u8] {
        &self.bodies[index as usize].name
    }

    pub fn store(&self) -> Vec<u8> {
        let encode =
            |index| (self.name(index), postcard::to_allocvec(self.body(index)).expect("bodies are plain data"));
        let bodies: Vec<_> = (0..=self.root()).map(encode).collect();
        postcard::to_allocvec(&(&self.path, bodies)).expect("bodies are plain data")
    }

    /// Opens a core program that [`Program::store`] wrote during this build.
    pub fn open_core(stored: &'static [u8]) -> Program {
        type Bytes = &'static [u8];
        let (path, bodies): (Bytes, Vec<(Bytes, Bytes)>) =
            postcard::from_bytes(stored).expect("this build stored the program");
        let bodies = bodies.into_iter().map(|(name, stored)| Slot { name: name.into(), stored, body: OnceCell::new() });
        Program {
            path: path.into(),
            encoding: "UTF-8".into(),
            is_core: true,
            data_offset: None,
            warnings: Vec::new(),
            bodies: bodies.collect(),
        }
    }
}
