"""From any wrong answer to a small program that the model still gets wrong."""
