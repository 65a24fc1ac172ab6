//! Writes a file without bringing its weights into memory: the system copies those from the input.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use bytes::buf::UninitSlice;
use bytes::{Buf, BufMut};

use super::mapped::Source;

/// Smaller pieces are gathered, to save system calls.
const SMALLEST_COPY: usize = 4 << 10;
const FULL_BUFFER: usize = 1 << 20;
/// How much is copied between two reports of progress.
const STEP: usize = 32 << 20;

pub struct Sink<'a> {
    file: &'a File,
    source: &'a Source,
    /// Told of each further amount written.
    on_written: &'a mut dyn FnMut(usize),
    buffer: Vec<u8>,
    /// `BufMut` cannot fail, so the first error waits here, and later data is dropped.
    outcome: io::Result<()>,
}

impl<'a> Sink<'a> {
    pub fn fill(
        file: &'a File,
        source: &'a Source,
        on_written: &'a mut dyn FnMut(usize),
        contents: impl FnOnce(&mut Self),
    ) -> io::Result<()> {
        let mut sink = Self { file, source, on_written, buffer: Vec::new(), outcome: Ok(()) };
        contents(&mut sink);
        sink.pass_on(&[]);
        sink.outcome
    }

    /// Writes the buffer, and then `data`.
    fn pass_on(&mut self, data: &[u8]) {
        let mut buffer = std::mem::take(&mut self.buffer);
        for piece in buffer.chunks(STEP).chain(data.chunks(STEP)) {
            if self.outcome.is_ok() {
                self.outcome = self.write(piece).map(|()| (self.on_written)(piece.len()));
            }
        }
        buffer.clear();
        self.buffer = buffer;
    }

    fn write(&mut self, piece: &[u8]) -> io::Result<()> {
        let Some((path, offset)) = self.source.origin(piece) else {
            return self.file.write_all(piece);
        };
        // A model can have more files than a process may keep open.
        let mut input = File::open(path)?;
        input.seek(SeekFrom::Start(offset))?;
        let length = piece.len() as u64;
        if io::copy(&mut input.take(length), &mut self.file)? < length {
            return Err(io::Error::other(format!("{} has shrunk", path.display())));
        }
        Ok(())
    }
}

// SAFETY: the three required methods are the buffer's own.
unsafe impl BufMut for Sink<'_> {
    fn remaining_mut(&self) -> usize {
        self.buffer.remaining_mut()
    }

    unsafe fn advance_mut(&mut self, count: usize) {
        // SAFETY: the caller's.
        unsafe { self.buffer.advance_mut(count) }
    }

    fn chunk_mut(&mut self) -> &mut UninitSlice {
        self.buffer.chunk_mut()
    }

    fn put<T: Buf>(&mut self, mut data: T) {
        while data.has_remaining() {
            self.put_slice(data.chunk());
            data.advance(data.chunk().len());
        }
    }

    #[inline]
    fn put_slice(&mut self, data: &[u8]) {
        if data.len() >= SMALLEST_COPY || self.buffer.len() >= FULL_BUFFER {
            self.pass_on(data);
        } else {
            self.buffer.extend_from_slice(data);
        }
    }
}
