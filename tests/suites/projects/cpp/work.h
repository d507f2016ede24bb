constexpr long WORK = 1;
