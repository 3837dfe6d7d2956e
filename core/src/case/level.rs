keywords!(
    /// The granularity of the ranked program elements.
    #[derive(Default)]
    Level {
        Line = "line",
        #[default]
        Function = "function",
        File = "file",
    }
);
