//! Log readers, the summary and the charts.
