"""Write-once storage of models."""
