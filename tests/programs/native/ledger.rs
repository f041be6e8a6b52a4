// Rust names and frames: modules, generics, traits and threads.

// std::hint::black_box is newer than Debian 12's compiler.
#[inline(always)]
fn black_box(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

mod accounts {
    pub trait Audit {
        fn audit(&self) -> u64;
    }

    pub struct Ledger(pub u64);

    impl Audit for Ledger {
        #[inline(never)]
        fn audit(&self) -> u64 {
            super::spin(self.0)
        }
    }

    #[inline(never)]
    pub fn settle(rounds: u64) -> u64 {
        super::spin(rounds + 1) + 1
    }
}

#[inline(always)]
fn spin(rounds: u64) -> u64 {
    let mut value = 1u64;
    for round in 0..rounds {
        value = black_box(value.wrapping_mul(31).wrapping_add(round) % 1_000_003);
    }
    value
}

fn main() {
    use accounts::Audit;
    black_box(accounts::Ledger(black_box(40_000_000)).audit());
    let worker = std::thread::spawn(|| black_box(accounts::settle(black_box(40_000_000))));
    worker.join().unwrap();
}
