//! A block's shared memory. Generic pointers into it cost half as many instructions again.

#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each body is the one access that its function documents"
)]

use crate::instruction::intrinsics;
use crate::ptx;

/// An array of 32-bit words in shared memory.
#[derive(Clone, Copy)]
pub struct Shared {
    address: u32,
}

impl Shared {
    /// `WORDS` uninitialized words, aligned for `load4`. Each place in the code that this is inlined
    /// into gets an array of its own, so a kernel calls it once, outside any loop.
    #[inline(always)]
    pub fn allocate<const WORDS: usize>() -> Self {
        let address;
        // SAFETY: only declares a variable, in a scope of its own.
        unsafe {
            ptx!(
                "{{ .shared .align 16 .b32 words[{}]; mov.u32 {}, words; }}",
                const WORDS,
                out(reg32) address,
                options(nomem, nostack),
            );
        }
        Self { address }
    }

    /// The `shared_bytes` of the launch's geometry, uninitialized and aligned for `load4`. Every
    /// call gives the same array.
    #[inline(always)]
    pub fn dynamic() -> Self {
        let address;
        // SAFETY: only takes the address of a variable, which `trtmend-ptx` declares.
        unsafe {
            ptx!("mov.u32 {}, dynamic_shared;", out(reg32) address, options(pure, nomem, nostack));
        }
        Self { address }
    }

    /// The array from word `index` on.
    #[inline(always)]
    pub fn from(self, index: u32) -> Self {
        Self { address: self.address + 4 * index }
    }

    /// # Safety
    /// The word is in the array, and a barrier lies between this and any other thread's write.
    #[inline(always)]
    pub unsafe fn load(self, index: u32) -> u32 {
        let word;
        ptx!(
            "ld.shared.b32 {}, [{}];",
            out(reg32) word,
            in(reg32) self.from(index).address,
            options(readonly, nostack),
        );
        word
    }

    /// Word `index`, or the word at `last` if that comes first. In one piece of assembly, because
    /// LLVM would keep a running address for each call in a loop.
    ///
    /// # Safety
    /// As for `load`, for the word that is read.
    #[inline(always)]
    pub unsafe fn load_up_to(self, index: u32, last: Self) -> u32 {
        let word;
        ptx!(
            "add.u32 {address}, {array}, {bytes};",
            "min.u32 {address}, {address}, {last};",
            "ld.shared.b32 {word}, [{address}];",
            word = out(reg32) word,
            address = out(reg32) _,
            array = in(reg32) self.address,
            bytes = in(reg32) 4 * index,
            last = in(reg32) last.address,
            options(readonly, nostack),
        );
        word
    }

    /// # Safety
    /// As for `load`, for each of four words; `index` is a multiple of 4.
    #[inline(always)]
    pub unsafe fn load4(self, index: u32) -> [u32; 4] {
        let (a, b, c, d);
        ptx!(
            "ld.shared.v4.b32 {{{}, {}, {}, {}}}, [{}];",
            out(reg32) a,
            out(reg32) b,
            out(reg32) c,
            out(reg32) d,
            in(reg32) self.from(index).address,
            options(readonly, nostack),
        );
        [a, b, c, d]
    }

    /// # Safety
    /// The word is in the array, and a barrier lies between this and any other thread's access.
    #[inline(always)]
    pub unsafe fn store(self, index: u32, word: u32) {
        ptx!(
            "st.shared.b32 [{}], {};",
            in(reg32) self.from(index).address,
            in(reg32) word,
            options(nostack),
        );
    }

    /// # Safety
    /// As for `store`, for each of four words; `index` is a multiple of 4.
    #[inline(always)]
    pub unsafe fn store4(self, index: u32, [a, b, c, d]: [u32; 4]) {
        ptx!(
            "st.shared.v4.b32 [{}], {{{}, {}, {}, {}}};",
            in(reg32) self.from(index).address,
            in(reg32) a,
            in(reg32) b,
            in(reg32) c,
            in(reg32) d,
            options(nostack),
        );
    }

    /// Adds to a word atomically, and gives what it held.
    ///
    /// # Safety
    /// As for `store`, except that other threads may add at the same time.
    #[inline(always)]
    pub unsafe fn add(self, index: u32, amount: u32) -> u32 {
        let before;
        ptx!(
            "atom.shared.add.u32 {}, [{}], {};",
            out(reg32) before,
            in(reg32) self.from(index).address,
            in(reg32) amount,
            options(nostack),
        );
        before
    }
}

intrinsics! {
    /// Waits for the whole block, every thread of which must reach this same call.
    pub fn barrier() {
        // SAFETY: touches no memory.
        unsafe { core::arch::nvptx::_syncthreads() }
    }
}
