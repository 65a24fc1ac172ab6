#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| trtmend_fuzz::state(bytes));
