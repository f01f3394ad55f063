/// The number half-way from `low` up to `high`, rounded down.
pub fn midpoint(low: u32, high: u32) -> u32 {
    (low + high) / 2
}

#[test]
fn takes_the_largest_numbers() {
    assert_eq!(midpoint(2, 7), 4);
    assert_eq!(midpoint(u32::MAX - 2, u32::MAX), u32::MAX - 1);
}
