//! Evaluates a formula's text, independently of the code that computes the score.

pub fn evaluate(text: &str) -> f64 {
    if let Some((then, rest)) = text.split_once(" if ") {
        let (condition, otherwise) = rest.split_once(", else ").unwrap();
        let (left, right) = condition.split_once('>').unwrap();
        return evaluate(if evaluate(left) > evaluate(right) {
            then
        } else {
            otherwise
        });
    }
    let text = text.replace(' ', "").replace('ε', "0.001");
    let mut parser = Parser(&text);
    let value = parser.parse_sum();
    assert_eq!(parser.0, "", "in {text}");
    value
}

struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn consume(&mut self, token: &str) -> bool {
        self.0
            .strip_prefix(token)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn parse_sum(&mut self) -> f64 {
        let mut value = self.parse_product();
        loop {
            match () {
                () if self.consume("+") => value += self.parse_product(),
                () if self.consume("−") => value -= self.parse_product(),
                () => return value,
            }
        }
    }

    fn parse_product(&mut self) -> f64 {
        let mut value = self.parse_factor();
        loop {
            match () {
                () if self.consume("·") || self.consume("×") => value *= self.parse_factor(),
                () if self.consume("/") => {
                    value = Some(value / self.parse_factor())
                        .filter(|quotient| !quotient.is_nan())
                        .unwrap_or(0.0)
                }
                () => return value,
            }
        }
    }

    fn parse_factor(&mut self) -> f64 {
        let value = match () {
            () if self.consume("−") => -self.parse_factor(),
            () if self.consume("√") => self.parse_factor().sqrt(),
            () if self.consume("abs") => self.parse_factor().abs(),
            () if self.consume("ln") => self.parse_factor().ln(),
            () if self.consume("(") => (self.parse_sum(), self.consume(")")).0,
            () => {
                let rest = self
                    .0
                    .trim_start_matches(|c: char| c.is_ascii_digit() || ".e-".contains(c));
                let digits = &self.0[..self.0.len() - rest.len()];
                self.0 = rest;
                digits.parse().unwrap()
            }
        };
        match () {
            () if self.consume("²") => value.powi(2),
            () if self.consume("⁴") => value.powi(4),
            () => value,
        }
    }
}
