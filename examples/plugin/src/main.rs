fn main() {
    print!("{}", search_sorted::CATALOG.to_json().unwrap_or_else(|error| panic!("{error}")));
}
