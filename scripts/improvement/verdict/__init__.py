"""Decides from paired samples. Pure: values in, values out. docs/statistics.md has the method.

Why the sign test's bound holds over a campaign:

- A candidate that is no better in the typical pair wins each pair with a chance of 1/2 at most,
  whatever came before. A tie is a loss. So it reaches a count of wins no more often than a fair
  coin.
- `bounds` follows every run of that coin, so that it has reached a count by pair n with a chance of
  at most rate * n / max_repeats. Every look is paid for.
- The minimum, the mean, guards, members, the soak and giving up only remove acceptances.
- Each round has fresh samples, and the rounds' rates (`rules`) add up to `false_accept_rate`.

The size of a win earns nothing, or a candidate that is slightly worse in most pairs and far better
in a few would pass. For the same reason an exact metric takes as many pairs as a quiet one: a few
equal readings can also be noise with two values.

With `noise: "normal"` the proof is a one-sided t test on the round's own log ratios, or on its
gains if the minimum is absolute. Guards on a loss and rechecks are tested at the whole
`false_accept_rate`, each time that they are asked. `screen` proves nothing. An interval holds every
gain that the same test cannot refute at 2.5% on either side, so it covers wherever a series stops.
"""
