use trtmend_device::Global;

/// Hands out arrays from the workspace, each aligned as an allocation of the driver is.
#[derive(Debug)]
pub struct Scratch(Global<u8>);

impl Scratch {
    const ALIGNMENT: u64 = 256;

    pub(super) fn at(start: Global<u8>) -> Self {
        Self(start)
    }

    pub(super) fn end(&self) -> Global<u8> {
        self.0
    }

    /// The next `count` elements, which hold anything.
    pub fn take<T>(&mut self, count: impl Into<u64>) -> Global<T> {
        let (start, bytes) = (self.0, count.into() * size_of::<T>() as u64);
        self.0 = start.at(bytes.next_multiple_of(Self::ALIGNMENT));
        start.cast()
    }
}
